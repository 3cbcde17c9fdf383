//! The one write path. An [`Edit`] is opened under the actor's rights, takes their input, and is
//! finished by the same steps whoever asked.

mod assign;
mod blockers;
mod conditional;
mod copy;
mod delete;
mod edit;
mod expect;
mod guarded;
mod links;
mod log;
mod naming;
mod operate;
mod persist;
mod preview;
mod reach;
mod rename;
mod row_finder;
mod steps;
mod undo;
mod validate;

use futures_util::future::BoxFuture;

pub(crate) use self::assign::MOST_ROWS;
pub use self::edit::Edit;
pub(crate) use self::edit::check_nature;
pub use self::preview::Preview;
pub(crate) use self::steps::check_docstatus;
pub use self::undo::{Reversal, Reversed, Undoing};
pub(crate) use self::validate::is_email;
use crate::{
    Action, Actor, Change, Document, Error, FieldAccess, Format, Object, Result, Right, Tx, Value,
    store,
};

/// How far hooks may re-enter the engine.
const DEEPEST: usize = 16;

/// The outcome of a write, as far as its actor may see it.
pub struct Saved {
    pub(crate) change: Change,
    access: FieldAccess,
}

impl Saved {
    pub fn doctype(&self) -> &str {
        &self.change.latest().meta.name
    }

    pub fn name(&self) -> &str {
        self.change.latest().name()
    }

    pub fn docstatus(&self) -> i64 {
        self.change.latest().docstatus()
    }

    pub fn modified(&self) -> &Value {
        self.change.latest().get("modified")
    }

    /// The position of a row, counted from 1.
    #[doc(hidden)]
    pub fn row_number(&self, table: &str, row: &str) -> Option<usize> {
        self.change
            .latest()
            .rows(table)
            .iter()
            .position(|doc| doc.name() == row)
            .map(|index| index + 1)
    }

    /// The changes to the fields that the actor may read, as in [`Change::describe`]. Nothing if
    /// they may not read the document at all.
    #[doc(hidden)]
    pub fn changes(&self, format: Format) -> Option<Object> {
        (!self.access.is_blind).then(|| self.change.describe_to(&self.access, format))
    }
}

impl Tx {
    /// Creates a draft. With `amended_from` it starts as a copy, as in [`amend`](Self::amend).
    pub async fn insert(&mut self, actor: &Actor, doctype: &str, values: &Object) -> Result<Saved> {
        let (mut edit, values) = self.create_for(actor, doctype, values).await?;
        edit.set(&values)?;
        self.finish(edit).await
    }

    pub async fn update(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        values: &Object,
    ) -> Result<Saved> {
        let mut edit = self.edit(actor, doctype, name, Action::Write).await?;
        edit.set(values)?;
        self.finish(edit).await
    }

    pub async fn submit(&mut self, actor: &Actor, doctype: &str, name: &str) -> Result<Saved> {
        self.apply(actor, doctype, name, Action::Submit).await
    }

    pub async fn cancel(&mut self, actor: &Actor, doctype: &str, name: &str) -> Result<Saved> {
        self.apply(actor, doctype, name, Action::Cancel).await
    }

    pub async fn delete(&mut self, actor: &Actor, doctype: &str, name: &str) -> Result<Saved> {
        self.apply(actor, doctype, name, Action::Delete).await
    }

    async fn apply(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        action: Action,
    ) -> Result<Saved> {
        let edit = self.edit(actor, doctype, name, action).await?;
        self.finish(edit).await
    }

    /// Validates and writes, running the hooks. If it fails, the transaction can only roll back.
    pub fn finish(&mut self, edit: Edit) -> BoxFuture<'_, Result<Saved>> {
        Box::pin(async move {
            let mut access = edit.input.access.clone();
            let creator = edit.stored.is_none().then(|| edit.actor.clone());
            self.descend()?;
            let outcome = match edit.action {
                Action::Delete => Box::pin(delete::run(self, edit)).await,
                _ => Box::pin(steps::run(self, edit)).await,
            };
            let change = self.ascend(outcome)?;
            if let Some(creator) = creator {
                access.is_blind |= !self.creator_may_read(&creator, change.latest()).await?;
            }
            Ok(Saved { change, access })
        })
    }

    /// Begins a write or an operation, which may be inside another.
    fn descend(&mut self) -> Result<()> {
        if self.depth > DEEPEST {
            self.has_failed = true;
            let message = format!("Hooks set off further writes more than {DEEPEST} deep.");
            return Err(Error::invalid(message));
        }
        self.depth += 1;
        Ok(())
    }

    fn ascend<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.depth -= 1;
        if self.depth == 0 {
            self.written_by_hooks.clear();
        }
        self.has_failed |= outcome.is_err();
        // The fields at fault in a hook's own write are not those of the caller's document.
        outcome.map_err(|error| if self.depth > 0 { error.made_of(&[]) } else { error })
    }

    /// Creating is the one write that does not need the right to read.
    async fn creator_may_read(&self, actor: &Actor, doc: &Document) -> Result<bool> {
        let access = self.access(actor, &doc.meta);
        let read = access.rule(Right::Read)?;
        Ok(read == access.rule(Right::Create)?
            || store::passes(&self.conn, &doc.meta, doc.name(), &[read]).await? == [true])
    }
}
