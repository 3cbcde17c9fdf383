//! What an agent is handed for a while: addresses for files, a place for a spreadsheet, and the
//! rest of a large result.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, string_len, text};

use crate::create::{create, long_text};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let transfer = [
            string_len("digest", 64).primary_key().take(),
            text("transfer"),
            big_integer("expires_at"),
        ];
        create(manager, "synapse_transfer", transfer, &[]).await?;

        let sheet = [
            string_len("id", 32).primary_key().take(),
            string_len("user", 140),
            big_integer("expires_at"),
            long_text(manager, "content").not_null().take(),
        ];
        create(manager, "synapse_uploaded_sheet", sheet, &["user"]).await?;

        let part = [
            string_len("id", 64).primary_key().take(),
            string_len("user", 140),
            string_len("call_id", 32),
            string_len("standing", 64),
            big_integer("part_count"),
            big_integer("expires_at"),
            long_text(manager, "pieces").not_null().take(),
        ];
        create(manager, "synapse_result_part", part, &["user, call_id"]).await
    }
}
