//! Opening a document for a write, and taking the caller's input.

use std::sync::Arc;

use super::assign::Input;
use super::expect;
use super::row_finder::RowFinder;
use crate::app::Nature;
use crate::db::Lock;
use crate::permission::Rule;
use crate::text::quote;
use crate::{Action, Actor, Document, Error, Meta, Object, Result, Right, Tx, store};

/// A document that is locked for one action, with the actor's rights to it checked. Nothing is
/// written until it is passed to [`Tx::finish`].
pub struct Edit {
    pub(crate) actor: Actor,
    pub(crate) action: Action,
    /// What the actor must hold on the document, both as stored and as written.
    pub(crate) rights: Vec<Right>,
    pub(crate) stored: Option<Document>,
    pub(crate) doc: Document,
    pub(crate) input: Input,
    /// How a duplicate or an amendment started.
    pub(crate) copied: Option<Document>,
    /// It applies a workflow action, which has been checked.
    pub(crate) is_transition: bool,
    /// It puts old values back, and those that were the caller's choice have been checked.
    pub(super) is_undo: bool,
    /// Where an import will leave the docstatus, which can take it more than this one write.
    pub(crate) final_docstatus: Option<i64>,
    stored_rows: RowFinder,
    edited_rows: RowFinder,
}

impl Tx {
    /// Starts a new document, with its defaults.
    pub fn create(&self, actor: &Actor, doctype: &str) -> Result<Edit> {
        let meta = self.writable_doctype(actor, doctype, Action::Write)?;
        if meta.is_single {
            return Err(Error::invalid(format!(
                "There is only one {0}. Update it, under the name {0:?}.",
                meta.name
            )));
        }
        let access = self.access(actor, meta);
        if matches!(access.rule(Right::Create)?, Rule::Never) {
            return Err(access.denied(Right::Create, &meta.name));
        }
        let input = Input::new(self, actor, meta);
        let doc = input.new_document(meta)?;
        Ok(Edit::new(actor, Action::Write, vec![Right::Create], doc, input))
    }

    /// Opens a stored document to write, submit, cancel or delete it.
    pub async fn edit(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        action: Action,
    ) -> Result<Edit> {
        let rights: &[Right] = match action {
            Action::Write => &[Right::Write],
            Action::Submit => &[Right::Write, Right::Submit],
            Action::Cancel => &[Right::Write, Right::Cancel],
            Action::Delete => &[Right::Delete],
            Action::Read | Action::Operate => {
                return Err(Error::internal("reading or operating is not an edit"));
            }
        };
        self.open(actor, self.writable_doctype(actor, doctype, action)?, name, action, rights).await
    }

    pub(crate) async fn open(
        &self,
        actor: &Actor,
        meta: &Arc<Meta>,
        name: &str,
        action: Action,
        rights: &[Right],
    ) -> Result<Edit> {
        if !meta.is_submittable && matches!(action, Action::Submit | Action::Cancel) {
            return Err(Error::invalid(format!(
                "{} is not submittable: saving is all that it needs.",
                meta.name
            )));
        }
        let stored = self.load_for(actor, meta, name, rights, Lock::Exclusive).await?;
        let mut rights = [&[Right::Read], rights].concat();
        if action == Action::Write && stored.docstatus() == 1 {
            let access = self.access(actor, meta);
            rights.push(Right::Submit);
            if store::passes(&self.conn, meta, name, &[access.rule(Right::Submit)?]).await?
                != [true]
            {
                let what =
                    format!("{} {}, which changing it now needs", meta.name, quote(stored.name()));
                return Err(access.denied(Right::Submit, &what));
            }
        }
        let mut edit = Edit::new(actor, action, rights, stored, Input::new(self, actor, meta));
        edit.doc.complete_if_unsaved(actor.name(), self.zone())?;
        Ok(edit)
    }

    pub(crate) fn writable_doctype(
        &self,
        actor: &Actor,
        doctype: &str,
        action: Action,
    ) -> Result<&Arc<Meta>> {
        let meta = self.schema().get(doctype)?;
        actor.allow(meta, action)?;
        meta.require_documents()?;
        if !self.conn.is_writable() {
            return Err(Error::internal("a write was tried in a read"));
        }
        check_nature(meta, actor).map(|()| meta)
    }
}

/// Fails if the DocType is of a kind that this actor never writes.
pub(crate) fn check_nature(meta: &Meta, actor: &Actor) -> Result<()> {
    match meta.controller.nature {
        Nature::Log => Err(Error::not_permitted(format!(
            "Nobody may create, change or delete a {}.",
            meta.name
        ))),
        Nature::Derived if !actor.is_hook() => Err(Error::not_permitted(format!(
            "{} is derived from other documents, and is never written directly. Change those instead.",
            meta.name
        ))),
        _ => Ok(()),
    }
}

impl Edit {
    fn new(actor: &Actor, action: Action, rights: Vec<Right>, doc: Document, input: Input) -> Self {
        Self {
            actor: actor.clone(),
            action,
            rights,
            stored: (!doc.is_new).then(|| doc.clone()),
            doc,
            input,
            copied: None,
            is_transition: false,
            is_undo: false,
            final_docstatus: None,
            stored_rows: RowFinder::default(),
            edited_rows: RowFinder::default(),
        }
    }

    pub fn docstatus(&self) -> i64 {
        self.doc.docstatus()
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.has_same_content(&self.doc))
    }

    /// Fails with a conflict unless the stored fields have these values.
    pub fn expect(&self, expected: &Object) -> Result<()> {
        expect::check(self, self.stored.as_ref().unwrap_or(&self.doc), expected)
    }

    /// The same for one row.
    #[doc(hidden)]
    pub fn expect_in_row(&self, table: &str, row: &str, expected: &Object) -> Result<()> {
        let stored = self.stored.as_ref().unwrap_or(&self.doc);
        let table = self.input.access.readable_table(&stored.meta, table)?;
        let index = self.stored_rows.index(stored, table, row)?;
        expect::check(self, &stored.tables[table.field.slot][index], expected)
    }

    /// The present text of a field that the actor may read.
    pub fn text(&self, field: &str) -> Result<&str> {
        self.actor.allow(&self.doc.meta, Action::Read)?;
        match self.input.access.readable(&self.doc.meta, field)? {
            field if field.kind.is_text() => {
                Ok(self.doc.at(field.slot).as_text().unwrap_or_default())
            }
            field => Err(Error::input(format!(
                "{} is a {} field, not text.",
                field.name,
                field.kind.name()
            ))),
        }
    }

    /// Sets fields. A table replaces the stored one; a row sent with its `name` keeps what it omits.
    pub fn set(&mut self, values: &Object) -> Result<()> {
        self.require_editing()?;
        self.input.assign(&mut self.doc, values)
    }

    /// The names of the rows that the edit has removed so far, from tables that the actor may read.
    #[doc(hidden)]
    pub fn removed_rows(&self) -> Vec<String> {
        let access = &self.input.access;
        let tables = self
            .doc
            .meta
            .tables
            .iter()
            .filter(|table| !access.is_blind && access.can_read_rows(table));
        tables
            .flat_map(|table| {
                crate::change::paired_rows(
                    (self.stored.as_ref(), Some(&self.doc)),
                    table.field.slot,
                )
            })
            .filter(|(_, (_, after))| after.is_none())
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    /// Appends a row, and gives its name.
    pub fn add_row(&mut self, table: &str, values: &Object) -> Result<String> {
        let meta = self.doc.meta.clone();
        let table = self.writable_table(&meta, table, Action::Write)?;
        let mut row = self.input.new_document(table.require_child()?)?;
        self.input.assign(&mut row, values)?;
        Ok(self.doc.tables[table.field.slot].push_mut(row).name().to_owned())
    }

    pub fn set_row(&mut self, table: &str, row: &str, values: &Object) -> Result<()> {
        let meta = self.doc.meta.clone();
        let table = self.writable_table(&meta, table, Action::Write)?;
        let index = self.edited_rows.index(&self.doc, table, row)?;
        self.input.assign(&mut self.doc.tables[table.field.slot][index], values)
    }

    pub fn remove_row(&mut self, table: &str, row: &str) -> Result<()> {
        let meta = self.doc.meta.clone();
        let table = self.writable_table(&meta, table, Action::Delete)?;
        let index = self.edited_rows.index(&self.doc, table, row)?;
        self.doc.tables[table.field.slot].remove(index);
        Ok(())
    }

    fn writable_table<'m>(
        &self,
        meta: &'m Meta,
        name: &str,
        action: Action,
    ) -> Result<&'m crate::Table> {
        self.require_editing()?;
        let table = self.input.access.known_table(meta, name)?;
        self.input.check_table(table, action).map(|()| table)
    }

    /// A grant to submit or cancel is no grant to change values on the way.
    fn require_editing(&self) -> Result<()> {
        match self.action {
            Action::Write => Ok(()),
            Action::Submit => self.actor.allow(&self.doc.meta, Action::Write),
            action => Err(Error::invalid(format!(
                "Values cannot be changed in order to {}.",
                action.name()
            ))),
        }
    }
}
