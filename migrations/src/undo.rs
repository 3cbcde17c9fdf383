//! The old values of what agents wrote: a row for each write in a call.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, boolean, string_len, string_len_null};

use crate::create::{create, long_text};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let step = [
            big_integer("serial").auto_increment().primary_key().take(),
            string_len("call_id", 140),
            big_integer("recorded_at"),
            string_len_null("user_name", 140),
            string_len("client", 140),
            string_len("tool", 140),
            string_len("doctype", 140),
            string_len("document", 140),
            boolean("is_final"),
            string_len_null("undone_by", 140),
            long_text(manager, "reversal").not_null().take(),
        ];
        create(manager, "synapse_undo", step, &["call_id", "recorded_at", "undone_by"]).await
    }
}
