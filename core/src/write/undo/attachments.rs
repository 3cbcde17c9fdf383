//! Comments and files, which are reversed under the rights to the document that they belong to.

use chrono::{DateTime, Utc};
use serde_json::json;

use super::snapshot::Snapshot;
use super::{Record, Step};
use crate::attached::{COMMENT, FILE};
use crate::db::Lock;
use crate::{Action, Actor, Change, Document, Query, Result, Tx, Value};

pub(super) fn is_attachment(doc: &Document) -> bool {
    [COMMENT.doctype, FILE.doctype].contains(&doc.meta.name.as_str())
}

/// Nothing for a comment that only tells of another step, such as a workflow action.
pub(super) fn record(change: &Change) -> Option<Record> {
    let doc = change.latest();
    let (is_file, is_added) = (doc.meta.name == FILE.doctype, change.before().is_none());
    let step = match (is_file, is_added) {
        (true, true) => Step::Attached { file: doc.name().to_owned() },
        (true, false) => Step::Detached,
        _ if doc.text("comment_type") != Some("Comment") => return None,
        (false, true) => Step::Commented { comment: doc.name().to_owned() },
        (false, false) => Step::CommentRemoved { comment: Snapshot::of(doc) },
    };
    let kind = if is_file { &FILE } else { &COMMENT };
    let [doctype, name] = [kind.doctype_field, kind.name_field].map(|it| doc.get(it).to_text());
    Some(Record { doctype, name, step })
}

impl Tx {
    pub(super) async fn remove_comment(
        &mut self,
        actor: &Actor,
        record: &Record,
        comment: &str,
    ) -> Result<()> {
        let system = self.commenter(actor, record).await?;
        if self.find(&system, COMMENT.doctype, comment).await?.is_some() {
            self.delete(&system, COMMENT.doctype, comment).await?;
        }
        Ok(())
    }

    pub(super) async fn restore_comment(
        &mut self,
        actor: &Actor,
        record: &Record,
        comment: &Snapshot,
    ) -> Result<()> {
        let system = self.commenter(actor, record).await?;
        self.restore(&system, COMMENT.doctype, comment).await.map(drop)
    }

    /// Checks what adding a comment would, and gives the actor that writes it.
    async fn commenter(&self, actor: &Actor, record: &Record) -> Result<Actor> {
        let meta = self.schema().get(&record.doctype)?;
        actor.allow(meta, Action::Write)?;
        self.load_for(actor, meta, &record.name, &[], Lock::Shared).await?;
        Ok(actor.elevated())
    }

    /// Whether deleting the document would take a comment or a file with it that came after `at`.
    pub(super) async fn has_attachments_since(
        &self,
        doc: &Document,
        at: DateTime<Utc>,
    ) -> Result<bool> {
        let since = json!([">", Value::from(at)]);
        let comments = json!({"creation": since, "comment_type": "Comment"});
        for (kind, filters) in [(&COMMENT, comments), (&FILE, json!({"creation": since}))] {
            let query = Query { limit: Some(1), ..Query::new(filters, &["name"]) };
            if !self.list_attached(kind, (doc.meta(), doc.name()), query).await?.rows.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
