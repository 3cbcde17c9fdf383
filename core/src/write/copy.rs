//! Starting a new document from a stored one: duplicating and amending.

use std::borrow::Cow;
use std::collections::HashSet;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait};

use super::Edit;
use crate::db::Lock;
use crate::meta::{AMENDED_FROM, slot};
use crate::store::{self, DOC};
use crate::text::quote;
use crate::{
    Action, Actor, Document, Error, Field, FieldType, Json, Object, Result, Right, Tx, secret,
};

impl Tx {
    /// Starts a new document as a copy of one that the actor may read. It leaves out `no_copy`
    /// fields, those at a level that the actor may not write, and those that their ceiling guards.
    pub async fn duplicate(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Edit> {
        let edit = self.create(actor, doctype)?;
        actor.allow(&edit.doc.meta, Action::Read)?;
        let original = self.load_for(actor, &edit.doc.meta, name, &[], Lock::None).await?;
        let access = edit.input.access.clone();
        let is_theirs = |field: &Field| {
            access.has_level_to_write(field) && access.check_unguarded(field).is_ok()
        };
        self.copy(edit, &original, |field| !field.no_copy && is_theirs(field)).await
    }

    /// Starts the draft that replaces a cancelled document, as a copy of it.
    pub async fn amend(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Edit> {
        let edit = self.create(actor, doctype)?;
        let meta = &edit.doc.meta;
        if !meta.is_submittable {
            let message = format!("{} is not submittable: change the document itself.", meta.name);
            return Err(Error::invalid(message));
        }
        let original = self.load_for(actor, meta, name, &[Right::Amend], Lock::Exclusive).await?;
        let mut edit = self.copy(edit, &original, |_| true).await?;
        edit.doc.set(AMENDED_FROM, original.name())?;
        Ok(edit)
    }

    /// Starts the document that `values` describe, which is an amendment if they say so. Also gives
    /// the values that are still to be set.
    pub(crate) async fn create_for<'v>(
        &self,
        actor: &Actor,
        doctype: &str,
        values: &'v Object,
    ) -> Result<(Edit, Cow<'v, Object>)> {
        let edit = self.create(actor, doctype)?;
        let field = edit.doc.meta.field(AMENDED_FROM).filter(|_| edit.doc.meta.is_submittable);
        let given = values.get(AMENDED_FROM).unwrap_or(&Json::Null);
        let original = field.map(|field| field.parse(given, self.zone())).transpose()?;
        let Some(original) = original.as_ref().and_then(|name| name.as_text()) else {
            return Ok((edit, Cow::Borrowed(values)));
        };
        let mut rest = values.clone();
        rest.shift_remove(AMENDED_FROM);
        Ok((self.amend(actor, doctype, original).await?, Cow::Owned(rest)))
    }

    async fn copy(
        &self,
        mut edit: Edit,
        original: &Document,
        is_kept: impl Fn(&Field) -> bool,
    ) -> Result<Edit> {
        let meta = edit.doc.meta.clone();
        let workflow = self.workflow(&meta).await?;
        let is_state = |field: &Field| workflow.as_ref().is_some_and(|it| it.field == field.name);
        copy_values(original, &mut edit.doc, |field| is_kept(field) && !is_state(field));
        for table in meta.tables.iter().filter(|table| is_kept(&table.field)) {
            for old in &original.tables[table.field.slot] {
                edit.input.access.allow_rows(table, Action::Write)?;
                let mut row = edit.input.new_document(&old.meta)?;
                copy_values(old, &mut row, &is_kept);
                // Until the copy is saved, the caller addresses a row by the name that they read.
                row.values[slot::NAME] = old.name().into();
                edit.doc.tables[table.field.slot].push(row);
            }
        }

        edit.copied = Some(edit.doc.clone());
        Ok(edit)
    }

    /// Fails unless `original` is cancelled and still without an amendment.
    pub(crate) async fn check_amendable(&self, original: &Document) -> Result<()> {
        let meta = original.meta();
        let mut amendment = store::select(meta);
        amendment
            .column((DOC, "name"))
            .and_where(Expr::col((DOC, AMENDED_FROM)).eq(original.name()))
            .limit(1);
        let problem = match original.docstatus() {
            0 => "is a draft. Change it instead of amending it",
            1 => "is submitted. Cancel it before amending it",
            _ if self.conn.query_one(&amendment).await?.is_none() => return Ok(()),
            _ => "has been amended already. Filter on amended_from to find the amendment",
        };
        Err(Error::invalid(format!("{} {} {problem}.", meta.name, quote(original.name()))))
    }
}

fn copy_values(from: &Document, to: &mut Document, is_kept: impl Fn(&Field) -> bool) {
    let is_copied = |field: &&Field| field.is_content() && field.kind != FieldType::Password;
    for field in from.meta.columns().filter(is_copied).filter(|field| is_kept(field)) {
        to.values[field.slot] = from.at(field.slot).clone();
    }
    to.is_copy = true;
}

/// Gives the copied rows names of their own.
pub(super) fn rename_rows(copied: &Document, doc: &mut Document) {
    for (copied, rows) in copied.tables.iter().zip(&mut doc.tables) {
        let borrowed: HashSet<_> = copied.iter().map(Document::name).collect();
        for row in rows.iter_mut().filter(|row| borrowed.contains(row.name())) {
            row.values[slot::NAME] = secret::random_name(10).into();
        }
    }
}

/// The document that a new one amends, if it does. The lock leaves racing amendments one winner.
pub(super) async fn original(tx: &Tx, doc: &Document) -> Result<Option<Document>> {
    let Some(name) = doc.text(AMENDED_FROM).filter(|_| doc.is_new && doc.meta.is_submittable)
    else {
        return Ok(None);
    };
    let loaded = store::load_checked(&tx.conn, &doc.meta, name, &[], Lock::Exclusive).await?;
    let Some((original, _)) = loaded else { return Ok(None) };
    tx.check_amendable(&original).await.map(|()| Some(original))
}

/// The names that an amendment may take, in order: `X-1` after `X`, and `X-2` after that.
pub(super) fn amended_names(original: &Document) -> impl Iterator<Item = String> + use<> {
    let numbered = (original.name().rsplit_once('-'))
        .filter(|_| original.flag(AMENDED_FROM))
        .and_then(|(stem, number)| Some((stem, number.parse::<u32>().ok()?)));
    let (stem, last) = numbered.unwrap_or((original.name(), 0));
    let stem = stem.to_owned();
    (u64::from(last) + 1..).map(move |number| format!("{stem}-{number}"))
}
