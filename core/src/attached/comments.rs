//! Comments: what people, and workflows, say about a document.

use serde_json::json;

use super::COMMENT;
use crate::db::Lock;
use crate::{Action, Actor, Document, Error, Json, Result, Tx};

impl Tx {
    /// Adds a comment, and gives its name. Whoever may read a document may comment on it, though
    /// to a ceiling that is a write.
    pub async fn add_comment(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        text: &str,
    ) -> Result<String> {
        let meta = self.schema().get(doctype)?;
        actor.allow(meta, Action::Write)?;
        meta.require_documents()?;
        let doc = self.load_for(actor, meta, name, &[], Lock::Shared).await?;
        if text.trim().is_empty() {
            return Err(Error::input("A comment needs some text."));
        }
        self.comment(actor, &doc, json!({"comment_type": "Comment", "content": text})).await
    }

    pub(crate) async fn comment(
        &mut self,
        actor: &Actor,
        doc: &Document,
        mut values: Json,
    ) -> Result<String> {
        values["comment_email"] = actor.name().into();
        if let Some(origin) = &actor.origin {
            values["client"] = origin.client.as_str().into();
            values["call_id"] = origin.call_id.as_str().into();
            values["reason"] = origin.reason.as_deref().into();
        }
        let values = COMMENT.of(doc.meta(), doc.name(), values);
        Ok(self.insert(&actor.elevated(), COMMENT.doctype, &values).await?.name().to_owned())
    }
}
