//! What has become of the outbox's letters, for those who may read Email Settings.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::sea_query::ExprTrait;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::table::{Column, Entity as Outbox, Model};
use super::{Configured, SETTINGS};
use crate::{Actor, Result, Tx};

/// A running server takes a letter up within seconds.
const OVERDUE: TimeDelta = TimeDelta::minutes(10);
/// How long a letter that was given up counts as trouble.
const REMEMBERED: TimeDelta = TimeDelta::days(1);

/// A letter, without its text.
#[non_exhaustive]
pub struct Mail {
    pub recipient: String,
    pub subject: String,
    pub queued_at: DateTime<Utc>,
    pub state: MailState,
    /// Why it has not arrived.
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MailState {
    Waiting,
    Sent,
    Withdrawn,
    Failed,
}

impl From<Model> for Mail {
    fn from(row: Model) -> Self {
        let state = match (row.due_at, row.sent_at, &row.error) {
            (Some(_), ..) => MailState::Waiting,
            (_, Some(_), _) => MailState::Sent,
            (.., Some(_)) => MailState::Failed,
            (.., None) => MailState::Withdrawn,
        };
        let queued_at = DateTime::from_timestamp_secs(row.created_at).unwrap_or_default();
        Self { recipient: row.recipient, subject: row.subject, queued_at, state, error: row.error }
    }
}

#[doc(hidden)]
impl Tx {
    /// The newest letters first.
    pub async fn recent_mail(&self, actor: &Actor, limit: u64) -> Result<Vec<Mail>> {
        self.get(actor, SETTINGS, SETTINGS).await?;
        let rows = Outbox::find().order_by_desc(Column::Id).limit(limit).all(&self.conn).await?;
        Ok(rows.into_iter().map(Mail::from).collect())
    }

    /// What keeps email from arriving, if it is on and anything does.
    pub async fn mail_trouble(&self, actor: &Actor) -> Result<Option<String>> {
        self.get(actor, SETTINGS, SETTINGS).await?;
        let configured = self.settings::<Configured>().await?;
        let Some(server) = &configured.0 else { return Ok(None) };
        if let Some(refusal) = server.unlisted(&self.site) {
            return Ok(Some(refusal));
        }
        let ago = |time: TimeDelta| (Utc::now() - time).timestamp();
        let failed = Outbox::find()
            .filter(Column::Error.is_not_null())
            .filter(Column::DueAt.is_not_null().or(Column::AttemptedAt.gt(ago(REMEMBERED))))
            .order_by_desc(Column::Id);
        if let Some(Model { recipient, error, .. }) = failed.one(&self.conn).await? {
            let cause = error.unwrap_or_default();
            return Ok(Some(format!("An email to {recipient} has not arrived. {cause}")));
        }
        let overdue = Outbox::find().filter(Column::DueAt.lt(ago(OVERDUE))).one(&self.conn).await?;
        Ok(overdue.map(|_| "Email is waiting, and no server is running to send it.".to_owned()))
    }
}
