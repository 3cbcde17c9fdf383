//! Showing what a write would make of a document, without writing it.

use super::{Edit, steps};
use crate::{Action, Actor, Error, ErrorKind, Result, Right, Table, Tx, Visible};

/// A document as far as a write got with it.
#[non_exhaustive]
pub struct Preview {
    pub doc: Visible,
    /// Whether fetches and hooks ran to their end, so that what they compute is up to date.
    pub is_computed: bool,
    /// Why the write would be refused, as far as is known before it.
    pub refusal: Option<Error>,
}

impl Edit {
    /// The document with the input so far, before any fetch or hook.
    #[doc(hidden)]
    pub fn view(&self) -> Result<Visible> {
        self.actor.allow(&self.doc.meta, Action::Read)?;
        Ok(Visible::new(self.doc.clone(), self.input.access.clone()))
    }
}

#[doc(hidden)]
impl Tx {
    /// Runs the steps that come before the write. Hooks may have written on the way, so the
    /// transaction can then only roll back.
    pub async fn preview(&mut self, mut edit: Edit) -> Result<Preview> {
        // Fetches and hooks would show someone who may only create what they can never read.
        if !self.may(&edit.actor, &edit.doc.meta, Right::Read)? {
            return Ok(Preview { doc: edit.view()?, is_computed: true, refusal: None });
        }
        let as_typed = edit.view()?;
        self.descend()?;
        let computed = Box::pin(steps::compute(self, &mut edit)).await;
        let is_computed = computed.is_ok();
        let outcome = match computed {
            Ok(()) => Box::pin(steps::check(self, &edit)).await,
            refused => refused,
        };
        let refusal = self.ascend(outcome).err();
        self.has_failed = true;
        // By then a fetch may have copied from a document that the actor is kept away from.
        if refusal.as_ref().is_some_and(|error| error.kind() == ErrorKind::NotPermitted) {
            return Ok(Preview { doc: as_typed, is_computed: false, refusal });
        }
        Ok(Preview { doc: edit.view()?, is_computed, refusal })
    }

    /// A row as it would start out in one of the tables of `doc`.
    pub fn new_row(&self, actor: &Actor, doc: &Visible, table: &Table) -> Result<Visible> {
        let input = super::assign::Input::new(self, actor, &doc.meta);
        Ok(Visible::new(input.new_document(table.require_child()?)?, input.access))
    }
}
