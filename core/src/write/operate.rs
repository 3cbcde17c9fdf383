//! Running a declared operation on a document.

use std::sync::Arc;

use super::{Edit, Saved, guarded};
use crate::text::{quote, suggest};
use crate::{
    Action, Actor, Change, Context, Error, Json, Meta, Object, Operation, Result, Right, Tx, store,
};

impl Tx {
    /// Opens a document for [`operate`](Self::operate). To `save` it afterwards is a write, and
    /// needs all that a write needs.
    pub async fn edit_for(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        operation: &str,
        save: bool,
    ) -> Result<Edit> {
        let meta = self.writable_doctype(actor, doctype, Action::Operate)?;
        let right = declared(meta, operation)?.right;
        if save {
            actor.allow(meta, Action::Write)?;
            return self.open(actor, meta, name, Action::Write, &[right, Right::Write]).await;
        }
        self.open(actor, meta, name, Action::Operate, &[right]).await
    }

    /// Gives the operation's result, and what became of the stored document.
    pub async fn operate(
        &mut self,
        mut edit: Edit,
        operation: &str,
        arguments: &Object,
    ) -> Result<(Json, Saved)> {
        let operation = declared(&edit.doc.meta, operation)?;
        if !edit.rights.contains(&operation.right) {
            return Err(Error::internal("the document was opened for another operation"));
        }
        edit.actor.allow(&edit.doc.meta, Action::Operate)?;
        let arguments = operation.read_arguments(self, &edit.actor, arguments)?;
        let stored = edit.stored.as_ref().unwrap_or(&edit.doc);
        let matched = self.watched_matches(&edit.actor, stored).await?;
        let written_so_far = self.written_by_hooks.len();
        self.descend()?;
        let outer = std::mem::replace(&mut self.operation_depth, self.depth);
        let context = Context { tx: self, actor: &edit.actor, stored: edit.stored.as_ref() };
        let result = (operation.handler)(context, &mut edit.doc, &arguments).await;
        self.operation_depth = outer;
        // One that has saved the document itself, and changed nothing else, leaves nothing to save.
        let this = (edit.doc.meta.name.clone(), edit.doc.name().to_owned());
        let is_saved =
            self.written_by_hooks[written_so_far..].contains(&this) && edit.is_unchanged();
        let mut result = self.ascend(result)?;
        guarded::drop_hidden_keys(&edit.input.access, &mut result);
        let (actor, stored) =
            (edit.actor.clone(), edit.stored.as_ref().unwrap_or(&edit.doc).clone());
        let saved = if edit.action == Action::Write && !is_saved {
            self.finish(edit).await?
        } else {
            // The operation may have written the document, or deleted it, through the engine.
            let change = match store::load_one(&self.conn, &stored.meta, stored.name()).await? {
                Some(latest) => Change::written(Some(stored.clone()), latest),
                None => Change::deleted(stored.clone()),
            };
            Saved { change, access: edit.input.access }
        };
        self.record(&actor, &Change::operation(stored), matched).await?;
        Ok((result, saved))
    }
}

fn declared(meta: &Meta, name: &str) -> Result<Arc<Operation>> {
    let found = meta.controller.operations.iter().find(|operation| operation.name == name);
    found.cloned().ok_or_else(|| {
        let hint = suggest(name, meta.operations().map(|operation| operation.name.as_str()));
        let hint = if hint.is_empty() { " It declares none." } else { &hint };
        Error::input(format!("{} has no operation {}.{hint}", meta.name, quote(name)))
    })
}
