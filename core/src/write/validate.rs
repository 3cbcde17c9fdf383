//! The rules that a DocType's fields put on the final values.

use sea_orm::sea_query::{Expr, ExprTrait};

use super::assign::{MOST_ROWS, too_many_rows};
use super::conditional::is_required;
use crate::change::paired_rows;
use crate::document::Place;
use crate::error::Faults;
use crate::meta::Naming;
use crate::store::{self, DOC};
use crate::text::{fold, quote};
use crate::{Document, Error, Field, FieldAccess, FieldType, Json, Result, Tx, Value};

pub(super) async fn document(
    tx: &Tx,
    stored: Option<&Document>,
    doc: &Document,
    access: &FieldAccess,
) -> Result<()> {
    required(tx, doc, access)?;
    let mut faults = Faults::default();
    for (place, part) in doc.parts() {
        for field in part.meta.fields.iter().filter(|field| !field.is_standard) {
            let Err(problem) = value(field, part.at(field.slot)) else { continue };
            let is_theirs = part.was_edited(&field.name);
            let problem = match access.can_read_at(place, &part.meta, field) {
                true => format!("{} {problem}", quote(&part.at(field.slot).to_text())),
                false if is_theirs => format!("its value {problem}"),
                // Even the nearest option would tell what it holds.
                false => "it is not valid, and needs someone who may read it.".into(),
            };
            faults.push(place.blame(field, Error::invalid(problem)));
        }
    }
    faults.finish()?;
    if let Some(stored) = stored {
        set_only_once(stored, doc)?;
    }
    unique(tx, stored, doc).await
}

fn required(tx: &Tx, doc: &Document, access: &FieldAccess) -> Result<()> {
    const MOST_LISTED: usize = 30;
    let (mut missing, mut faults) = (Vec::new(), Vec::new());
    for (place, part) in doc.parts() {
        let empty = part
            .meta
            .columns()
            .filter(|field| is_missing(part.at(field.slot)) && is_required(tx, doc, part, field));
        for field in empty {
            let note = if access.may_know(field) { "" } else { " (which this user may not set)" };
            missing.push(format!("{}{note}", place.of(field)));
            faults.push(place.blame(field, Error::invalid(format!("it needs a value{note}."))));
        }
    }
    for (table, rows) in doc.meta.tables.iter().zip(&doc.tables) {
        if rows.len() > MOST_ROWS {
            return Err(too_many_rows(&table.field.name));
        }
        if rows.is_empty() && is_required(tx, doc, doc, &table.field) {
            missing.push(format!("{} (at least one row)", table.field.name));
            faults.push(Error::invalid("it needs at least one row.").on(&table.field.name));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let more = if missing.len() > MOST_LISTED { "; and more" } else { "" };
    missing.truncate(MOST_LISTED);
    faults.truncate(MOST_LISTED);
    Err(Error::invalid(format!(
        "{} needs a value for: {}{more}.",
        doc.meta.name,
        missing.join("; ")
    ))
    .made_of(&faults))
}

fn is_missing(value: &Value) -> bool {
    value.is_null() || value.as_text().is_some_and(|text| text.trim_start().is_empty())
}

/// Fails with the end of a sentence about the value.
pub(super) fn value(field: &Field, value: &Value) -> Result<(), String> {
    if let Some(number) = value.as_decimal() {
        return match field.kind {
            _ if field.non_negative && number < 0.into() => {
                Err("is negative, which it may not be.".into())
            }
            FieldType::Rating if number < 0.into() || number > 1.into() => {
                Err("is not between 0 and 1.".into())
            }
            _ => Ok(()),
        };
    }
    let Some(text) = value.as_text() else { return Ok(()) };
    let format = match field.kind {
        FieldType::Data => field.options.as_deref().unwrap_or_default().trim(),
        FieldType::Phone => "Phone",
        FieldType::Json | FieldType::Geolocation => "JSON",
        _ => "",
    };
    match format {
        "Email" if !text.split(',').all(|address| is_email(address.trim())) => {
            return Err("is not an email address.".into());
        }
        "Phone" if !is_phone(text) => return Err("is not a phone number.".into()),
        "URL" if !text.starts_with('/') && url::Url::parse(text).is_err() => {
            return Err("is not a URL.".into());
        }
        "Name" if !is_personal_name(text) => return Err("is not a person's name.".into()),
        "JSON" if serde_json::from_str::<Json>(text).is_err() => return Err("is not JSON.".into()),
        _ => {}
    }
    field.check_choice(text)?;
    match field.length {
        Some(length) if text.len() > length && text.chars().count() > length => {
            Err(format!("is longer than {length} characters."))
        }
        _ => Ok(()),
    }
}

pub(crate) fn is_email(text: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    let is_local = |c: char| c.is_alphanumeric() || ".!#$%&'*+/=?^_`{|}~-".contains(c);
    text.split_once('@').is_some_and(|(local, domain)| {
        !local.is_empty()
            && local.chars().all(is_local)
            && domain.contains('.')
            && domain.split('.').all(is_label)
    })
}

fn is_phone(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || " +-_.,*#()/".contains(c))
}

fn is_personal_name(text: &str) -> bool {
    text.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || " '-._".contains(c))
}

/// Each field that differs from its stored value, or that a caller who may not read has sent.
fn touched<'d>(
    stored: &'d Document,
    doc: &'d Document,
) -> impl Iterator<Item = (Place<'d>, &'d Field)> {
    let rows = doc.meta.tables.iter().flat_map(move |table| {
        let pairs =
            paired_rows((Some(stored), Some(doc)), table.field.slot).into_iter().enumerate();
        pairs.filter_map(|(index, (_, (old, new)))| {
            Some((Place(Some((&table.field, index))), old?, new?))
        })
    });
    std::iter::once((Place(None), stored, doc)).chain(rows).flat_map(|(place, old, new)| {
        let differs = move |field: &&Field| {
            old.at(field.slot) != new.at(field.slot) || new.edited.contains(&field.slot)
        };
        new.meta
            .fields
            .iter()
            .filter(|field| !field.is_standard)
            .filter(differs)
            .map(move |field| (place, field))
    })
}

/// The tables that gained, lost or reordered rows.
fn reshaped<'d>(stored: &'d Document, doc: &'d Document) -> impl Iterator<Item = &'d Field> {
    let names =
        |doc: &'d Document, table: &Field| doc.tables[table.slot].iter().map(Document::name);
    doc.meta
        .tables
        .iter()
        .map(|table| &table.field)
        .filter(move |table| !names(stored, table).eq(names(doc, table)))
}

fn set_only_once(stored: &Document, doc: &Document) -> Result<()> {
    let mut faults = Faults::default();
    for (place, field) in touched(stored, doc) {
        if field.set_only_once || place.0.is_some_and(|(table, _)| table.set_only_once) {
            faults.push(place.blame(field, Error::invalid("it is set once, and cannot change.")));
        } else if place.0.is_none()
            && matches!(&doc.meta.naming, Naming::Field(name) if *name == field.name)
        {
            faults.push(
                Error::invalid("it names the document, so editing cannot change it.")
                    .on(&field.name),
            );
        }
    }
    for table in reshaped(stored, doc).filter(|table| table.set_only_once) {
        faults.push(Error::invalid("it is set once, and cannot change.").on(&table.name));
    }
    faults.finish()
}

/// The slots in `except` may change, whatever their fields say.
pub(super) fn after_submit(
    stored: Option<&Document>,
    doc: &Document,
    except: &[usize],
) -> Result<()> {
    let Some(stored) = stored else { return Ok(()) };
    let fields = touched(stored, doc)
        .filter(|(_, field)| !field.allow_on_submit)
        .filter(|(place, field)| place.0.is_some() || !except.contains(&field.slot))
        .map(|(place, field)| place.of(field));
    let tables = reshaped(stored, doc)
        .filter(|table| !table.allow_on_submit)
        .map(|table| table.name.clone());
    let frozen: Vec<_> = fields.chain(tables).take(10).collect();
    if frozen.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} {} is submitted, so this cannot change: {}. To correct it, cancel it and make a new one.",
        doc.meta.name,
        quote(doc.name()),
        frozen.join("; ")
    )))
}

/// The unique index decides, for rows too. Asking first lets the error name the field.
async fn unique(tx: &Tx, stored: Option<&Document>, doc: &Document) -> Result<()> {
    for field in doc.meta.columns().filter(|field| field.unique && !field.is_standard) {
        let value = doc.at(field.slot);
        if value.is_null() || stored.is_some_and(|stored| stored.at(field.slot) == value) {
            continue;
        }
        let is_same = match value.as_text() {
            Some(text) => store::folded(tx.dialect(), DOC, field).eq(fold(text)),
            None => Expr::col((DOC, field.column.clone()))
                .eq(tx.dialect().encode(field.kind.storage(), value)),
        };
        let mut query = store::select(&doc.meta);
        query
            .column((DOC, "name"))
            .and_where(is_same)
            .and_where(Expr::col((DOC, "name")).ne(doc.name()));
        if tx.conn.row(query.limit(1)).await?.is_some() {
            let (field, doctype) = (&field.name, &doc.meta.name);
            return Err(Error::conflict(format!(
                "it must be unique, and another {doctype} has this value."
            ))
            .on(field));
        }
    }
    Ok(())
}
