//! Sharing a document under the `share` right to it, with no role on DocShare.

use serde_json::json;

use super::SHARE;
use crate::db::Lock;
use crate::{Action, Actor, Document, Error, Json, Page, Query, Result, Right, Tx};

const SHAREABLE: [Right; 4] = [Right::Read, Right::Write, Right::Submit, Right::Share];

/// Whom a document is shared with.
#[derive(Clone, Copy)]
pub enum Recipient<'a> {
    User(&'a str),
    /// Every user but Guest.
    Everyone,
}

impl Recipient<'_> {
    fn keys(self) -> Json {
        match self {
            Self::User(user) => json!({"user": user, "everyone": 0}),
            Self::Everyone => json!({"user": null, "everyone": 1}),
        }
    }
}

#[doc(hidden)]
impl Tx {
    /// Gives `recipient` these rights to one document, and `read`, in place of any that were shared
    /// with them before. The actor must hold `share`, and each right that they pass on.
    pub async fn share(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        recipient: Recipient<'_>,
        rights: &[Right],
    ) -> Result<()> {
        if let Some(right) = rights.iter().find(|right| !SHAREABLE.contains(right)) {
            let right = right.name();
            return Err(Error::input(format!(
                "{right} cannot be shared. Use read, write, submit or share."
            )));
        }
        let is_given = |right: &Right| {
            *right == Right::Read || right.shared_by().iter().any(|tick| rights.contains(tick))
        };
        let given: Vec<_> = SHAREABLE.into_iter().filter(is_given).collect();
        let doc = self.open_for_sharing(actor, doctype, name, Action::Write, &given).await?;
        self.remove_shares(actor, &doc, recipient).await?;
        let mut values = SHARE.of(doc.meta(), doc.name(), recipient.keys());
        values.extend(given.iter().map(|right| (right.name().to_owned(), true.into())));
        self.insert(&actor.elevated(), SHARE.doctype, &values).await.map(drop)
    }

    /// Takes back whatever was shared with `recipient`. The actor must hold `share`.
    pub async fn unshare(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        recipient: Recipient<'_>,
    ) -> Result<()> {
        let doc = self.open_for_sharing(actor, doctype, name, Action::Delete, &[]).await?;
        self.remove_shares(actor, &doc, recipient).await
    }

    /// Whom a document is shared with, for those who may read it.
    pub async fn shares(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Page> {
        actor.allow(self.schema().get(SHARE.doctype)?, Action::Read)?;
        let subject = self.subject(actor, doctype, name).await?;
        let fields = ["user", "everyone", "read", "write", "submit", "share"];
        self.list_attached(&SHARE, (subject.meta, &subject.name), Query::new(Json::Null, &fields))
            .await
    }

    /// A share changes permissions, so a ceiling must allow `action` on DocShare itself.
    async fn open_for_sharing(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        action: Action,
        passed_on: &[Right],
    ) -> Result<Document> {
        actor.allow(self.schema().get(SHARE.doctype)?, action)?;
        let meta = self.schema().get(doctype)?;
        actor.allow(meta, Action::Read)?;
        meta.require_documents()?;
        let rights = [&[Right::Share], passed_on].concat();
        self.load_for(actor, meta, name, &rights, Lock::Exclusive).await
    }

    async fn remove_shares(
        &mut self,
        actor: &Actor,
        doc: &Document,
        of: Recipient<'_>,
    ) -> Result<()> {
        let system = actor.elevated();
        let theirs = Query::new(of.keys(), &["name"]);
        for share in self.list_attached(&SHARE, (doc.meta(), doc.name()), theirs).await?.rows {
            self.delete(&system, SHARE.doctype, &share.get("name").to_text()).await?;
        }
        Ok(())
    }
}
