//! Idempotency keys, what counts towards daily limits, and change requests.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, string_len, string_len_null, text, text_null};

use crate::create::{create, long_text};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let key = [
            string_len("digest", 64).primary_key().take(),
            string_len("user", 140),
            string_len("call_id", 32),
            string_len("fingerprint", 64),
            long_text(manager, "outcome"),
            string_len_null("change_request", 32),
            big_integer("expires_at"),
        ];
        create(manager, "synapse_idempotency_key", key, &["expires_at"]).await?;

        let charge = [
            string_len("digest", 64).primary_key().take(),
            string_len("meter", 64),
            string_len("document", 140),
            string_len("amount", 40),
            big_integer("charged_at"),
        ];
        create(manager, "synapse_charge", charge, &["meter, charged_at", "meter, document"])
            .await?;

        let meter = [
            string_len("name", 64).primary_key().take(),
            string_len("total", 40),
            big_integer("charged_at"),
        ];
        create(manager, "synapse_meter", meter, &[]).await?;

        let request = [
            string_len("name", 32).primary_key().take(),
            string_len("user", 140),
            text("client"),
            string_len("tool", 140),
            string_len("call_id", 32),
            string_len("fingerprint", 64),
            text("summary"),
            text("approvals"),
            string_len("status", 16),
            string_len_null("decided_by", 140),
            text_null("note"),
            big_integer("created_at"),
            big_integer("expires_at"),
        ];
        create(manager, "synapse_change_request", request, &["status, user"]).await?;

        let body = [
            string_len("name", 32).primary_key().take(),
            long_text(manager, "body").not_null().take(),
        ];
        create(manager, "synapse_change_request_body", body, &[]).await
    }
}
