//! Giving a new document its name.

use chrono::Utc;

use super::copy::amended_names;
use super::steps::run_hooks;
use crate::meta::{DEFAULT_LENGTH, Naming, Series, slot};
use crate::text::{fold, quote};
use crate::{Actor, Document, Error, Event, Meta, Result, Tx, secret, store};

/// `given` is the name from a fixture, or from the caller where the DocType asks for one.
/// `original` is the document that this one amends.
pub(super) async fn choose(
    tx: &mut Tx,
    actor: &Actor,
    doc: &mut Document,
    given: Option<&str>,
    original: Option<&Document>,
) -> Result<String> {
    let meta = doc.meta.clone();
    doc.values[slot::NAME] = given.into();
    let is_from_fixture = given.is_some() && !doc.was_edited("name");
    if !is_from_fixture && !matches!(meta.naming, Naming::Autoincrement) {
        if let Some(original) = original {
            return name_amendment(tx, original, given).await;
        }
        run_hooks(tx, actor, None, doc, &[Event::Autoname]).await?;
    }
    let name = match (doc.at(slot::NAME).as_text(), &meta.naming) {
        (Some(name), _) => name.to_owned(),
        (None, Naming::Field(field)) if doc.get(field).is_null() => {
            let message = format!("{field} is required: it names the {}.", meta.name);
            return Err(unnamed(message, field));
        }
        (None, Naming::Field(field)) => doc.get(field).to_text(),
        (None, Naming::Prompt) => {
            let message =
                format!("name is required: whoever creates a {} chooses its name.", meta.name);
            return Err(unnamed(message, "name"));
        }
        (None, _) => return generate(tx, doc).await,
    };
    let name = checked(&meta, &name)?;
    check_free(tx, &meta, &name).await?;
    reserve(tx, doc, &name).await?;
    if let Naming::Field(field) = &meta.naming
        && doc.field(field)?.kind.is_text()
        && doc.text(field).is_none_or(|text| text.trim() == name)
    {
        doc.set(field, name.as_str())?;
    }
    Ok(name)
}

fn unnamed(message: String, field: &str) -> Error {
    Error::invalid(message).made_of(&[Error::invalid("it needs a value.").on(field)])
}

pub(super) async fn check_free(tx: &Tx, meta: &Meta, name: &str) -> Result<()> {
    if store::is_taken(&tx.conn, meta, name).await? {
        let (name, doctype) = (quote(name), &meta.name);
        return Err(Error::conflict(format!("The name {name} is taken by another {doctype}.")));
    }
    Ok(())
}

async fn name_amendment(tx: &Tx, original: &Document, given: Option<&str>) -> Result<String> {
    if given.is_some() {
        return Err(Error::invalid(
            "name: an amendment is named after its original. Leave it out.",
        ));
    }
    for name in amended_names(original) {
        if !store::is_taken(&tx.conn, original.meta(), &name).await? {
            return checked(original.meta(), &name);
        }
    }
    Err(Error::internal("the names of amendments ran out"))
}

/// Passes over names that are taken, which a changed rule can leave in the way.
async fn generate(tx: &Tx, doc: &mut Document) -> Result<String> {
    let meta = &doc.meta.clone();
    let now = Utc::now().with_timezone(&tx.zone());
    let pending = series(doc).map(|series| series.fill(doc, now)).transpose()?;
    loop {
        let counter = pending.as_ref().map(|pending| (pending, pending.counter()));
        let name = match counter {
            Some((pending, Some(counter))) => {
                checked(meta, &pending.name(1))?;
                next_name(tx, meta, &counter, |number| pending.name(number)).await?
            }
            Some((pending, None)) if store::is_taken(&tx.conn, meta, &pending.name(0)).await? => {
                return Err(Error::conflict(format!(
                    "The name that these values give is taken by another {}.",
                    meta.name
                )));
            }
            Some((pending, None)) => pending.name(0),
            None if matches!(meta.naming, Naming::Autoincrement) => {
                next_name(tx, meta, &own_counter(meta), |number| number.to_string()).await?
            }
            // A clash is too unlikely to ask about, and the index would refuse it.
            None => {
                doc.has_generated_name = true;
                return Ok(secret::random_name(10));
            }
        };
        if !store::is_taken(&tx.conn, meta, &name).await? {
            doc.has_generated_name = pending.as_ref().is_none_or(|it| it.counter().is_some());
            return checked(meta, &name);
        }
    }
}

/// An import will want the names after this one too, so it asks about those in the same statement.
async fn next_name(
    tx: &Tx,
    meta: &Meta,
    counter: &str,
    name_of: impl Fn(i64) -> String,
) -> Result<String> {
    let number = store::next_in_series(&tx.conn, counter).await?;
    let name = name_of(number);
    if !store::is_known_free(&tx.conn, meta, &name)
        && let Some(count) = tx.conn.backlog(store::Backlog::names_ahead)
    {
        let names: Vec<_> = (number..number.saturating_add(count)).map(name_of).collect();
        store::look_ahead(&tx.conn, meta, &names).await?;
    }
    Ok(name)
}

/// Moves the DocType's counter past a name that it did not generate.
pub(super) async fn reserve(tx: &Tx, doc: &Document, name: &str) -> Result<()> {
    let used = match doc.meta.naming {
        Naming::Autoincrement => {
            name.parse::<u32>().ok().map(|number| (own_counter(&doc.meta), number.into()))
        }
        _ => series(doc)
            .and_then(|series| series.number_in(name, doc, Utc::now().with_timezone(&tx.zone()))),
    };
    match used {
        Some((counter, number)) => store::advance_series(&tx.conn, &counter, number).await,
        None => Ok(()),
    }
}

fn series(doc: &Document) -> Option<Series> {
    match &doc.meta.naming {
        Naming::Series(series) => Some(series.clone()),
        Naming::ChosenSeries => Some(Series::dotted(doc.text("naming_series").unwrap_or_default())),
        _ => None,
    }
}

/// No name holds `<`, so no series has this prefix.
fn own_counter(meta: &Meta) -> String {
    format!("<{}>", fold(&meta.name))
}

/// The name trimmed, if it is a valid one.
pub(super) fn checked(meta: &Meta, name: &str) -> Result<String> {
    let name = name.trim();
    let problem = match name {
        "" => "cannot be empty".to_owned(),
        _ if name.chars().count() > DEFAULT_LENGTH => {
            format!("may have at most {DEFAULT_LENGTH} characters")
        }
        _ if name.contains(['<', '>']) || name.contains(char::is_control) => {
            "cannot hold <, > or a control character".into()
        }
        _ if fold(name) == fold(&meta.name) && meta.name != "DocType" => {
            "must differ from the DocType's own".into()
        }
        _ => return Ok(name.to_owned()),
    };
    Err(Error::invalid(format!("{} cannot name a {}: a name {problem}.", quote(name), meta.name)))
}
