//! Writing documents as the system or as a user.

use super::columns::Columns;
use crate::import::{check_forward, wanted_docstatus};
use crate::text::{fold, quote};
use crate::{Action, Actor, Error, Fixture, Imported, Json, Meta, Object, Result, Tx};

pub(super) async fn write(
    tx: &mut Tx,
    actor: &Actor,
    columns: &Columns,
    fixtures: &[Fixture],
) -> Result<Imported> {
    if actor.user().is_none() {
        return tx.import(actor, fixtures).await;
    }
    let mut imported = Imported::default();
    for fixture in fixtures {
        match as_user(tx, actor, columns, fixture.values.clone()).await? {
            true => imported.created += 1,
            false => imported.updated += 1,
        }
    }
    Ok(imported)
}

/// Takes the steps that the user would take by hand. Gives whether the document is new.
async fn as_user(
    tx: &mut Tx,
    actor: &Actor,
    columns: &Columns,
    mut values: Object,
) -> Result<bool> {
    let meta = &columns.meta;
    let wanted = wanted_docstatus(meta, &values)?;
    values.shift_remove("docstatus");
    let given = values.shift_remove("name");
    let given = given.as_ref().and_then(Json::as_str);
    let existing = match given.or_else(|| implied_name(meta, &values)) {
        _ if meta.is_single => Some(meta.name.clone()),
        Some(name) if actor.allow(meta, Action::Read).is_ok() => {
            tx.find(actor, &meta.name, name).await?
        }
        _ => None,
    };
    let (name, present) = match &existing {
        Some(name) => {
            let mut edit = tx.edit(actor, &meta.name, name, Action::Write).await?;
            let present = edit.docstatus();
            check_forward(present, wanted.unwrap_or(present))?;
            edit.set(&values)?;
            if edit.input.access.is_blind || !edit.is_unchanged() {
                tx.finish(edit).await?;
            }
            (name.clone(), present)
        }
        None => {
            let values = for_new_document(meta, given, values)?;
            (tx.insert(actor, &meta.name, &values).await?.name().to_owned(), 0)
        }
    };
    if present == 0 && wanted > Some(0) {
        tx.submit(actor, &meta.name, &name).await?;
    }
    if present < 2 && wanted == Some(2) {
        tx.cancel(actor, &meta.name, &name).await?;
    }
    Ok(existing.is_none())
}

fn implied_name<'v>(meta: &Meta, values: &'v Object) -> Option<&'v str> {
    values.get(meta.naming_field()?)?.as_str()
}

/// A user names a document only where its DocType lets them, and never names a row.
fn for_new_document(meta: &Meta, name: Option<&str>, mut values: Object) -> Result<Object> {
    let rows = values.values_mut().filter_map(Json::as_array_mut).flatten();
    for row in rows.filter_map(Json::as_object_mut) {
        row.shift_remove("name");
    }
    let Some(name) = name else { return Ok(values) };
    let field = if meta.is_named_by_caller() { Some("name") } else { meta.naming_field() };
    let named = field.map(|field| &*values.entry(field).or_insert_with(|| name.into()));
    if named.and_then(Json::as_str).is_some_and(|named| fold(named) == fold(name)) {
        return Ok(values);
    }
    let problem = format!(
        "there is no {} {} to update. To create one, empty this cell or ignore the column: the site names it.",
        meta.name,
        quote(name)
    );
    Err(Error::not_found(problem).on("name"))
}
