//! What can be done to a stored document besides saving it.

use synapse_core::{Action, Error, ErrorKind, Json, Object, Result, Tx};

use super::draft::unchanged_since;
use super::{outcome, typed};
use crate::desk::display::{self, in_words};
use crate::desk::{DeskResult, Posted, Visit, urls};

/// Goes before the name of an operation's argument in its form.
pub(super) const ARGUMENT: &str = "argument.";

/// Runs `work` on the DocType and name in the address. It gives the words that tell of its success,
/// and the user is led back to the document.
pub(super) async fn attempt(
    visit: &Visit,
    work: impl AsyncFnOnce(&mut Tx, &str, &str) -> Result<String> + Clone,
) -> DeskResult {
    let (meta, name) = (visit.doctype()?, visit.name());
    let (doctype, name) = (meta.name.as_str(), name.as_str());
    let work = async move |tx: &mut Tx| {
        let message = work(tx, doctype, name).await?;
        Ok((message, tx.find(&visit.actor, doctype, name).await?))
    };
    match visit.site.transact(work).await {
        Ok((message, Some(name))) => {
            outcome::done(visit, &urls::document(doctype, &name), &message)
        }
        Ok((message, None)) => outcome::done(visit, &urls::list(doctype), &message),
        Err(error) => outcome::refused(visit, &meta, error),
    }
}

/// Nobody should submit or delete a version that they have not seen.
fn as_seen(posted: &Posted) -> Object {
    unchanged_since(posted.get("modified").unwrap_or_default())
}

fn outdated(error: Error) -> Error {
    if error.kind() != ErrorKind::Conflict {
        return error;
    }
    Error::conflict("This was changed after you opened it. Reload the page, and check it first.")
}

async fn apply(posted: Posted, action: Action, done: &str) -> DeskResult {
    attempt(&posted.visit, async |tx, doctype, name| {
        let edit = tx.edit(&posted.visit.actor, doctype, name, action).await?;
        edit.expect(&as_seen(&posted)).map_err(outdated)?;
        Ok(format!("{} was {done}.", tx.finish(edit).await?.name()))
    })
    .await
}

pub(super) async fn submit(posted: Posted) -> DeskResult {
    apply(posted, Action::Submit, "submitted").await
}

pub(super) async fn cancel(posted: Posted) -> DeskResult {
    apply(posted, Action::Cancel, "cancelled").await
}

pub(super) async fn delete(posted: Posted) -> DeskResult {
    apply(posted, Action::Delete, "deleted").await
}

pub(super) async fn workflow(posted: Posted) -> DeskResult {
    let (actor, action) = (&posted.visit.actor, posted.get("action").unwrap_or_default());
    attempt(&posted.visit, async |tx, doctype, name| {
        tx.apply_workflow_action(actor, doctype, name, action, &as_seen(&posted)).await?;
        Ok(format!("{action}: done."))
    })
    .await
}

pub(super) async fn rename(posted: Posted) -> DeskResult {
    let (visit, new_name) = (&posted.visit, posted.get("new_name").unwrap_or_default());
    let (meta, name) = (visit.doctype()?, visit.name());
    let work = async |tx: &mut Tx| tx.rename(&visit.actor, &meta.name, &name, new_name).await;
    match visit.site.transact(work).await {
        Ok(saved) => outcome::done(visit, &urls::document(&meta.name, saved.name()), "Renamed."),
        Err(error) => outcome::refused(visit, &meta, error),
    }
}

pub(super) async fn operate(posted: Posted) -> DeskResult {
    let (visit, operation) = (&posted.visit, posted.get("operation").unwrap_or_default());
    let meta = visit.doctype()?;
    let declared = meta.operations().filter(|it| it.name == operation).flat_map(|it| &it.arguments);
    let arguments: Object = declared
        .filter_map(|field| {
            let text = posted.get(&format!("{ARGUMENT}{}", field.name))?;
            Some((field.name.clone(), typed::value(field, &text.replace("\r\n", "\n"))))
        })
        .collect();
    let saves = posted.get("save").is_some();
    let run = async |tx: &mut Tx| {
        let edit = tx.edit_for(&visit.actor, &meta.name, &visit.name(), operation, saves).await?;
        edit.expect(&as_seen(&posted)).map_err(outdated)?;
        Ok(tx.operate(edit, operation, &arguments).await?.0)
    };
    let Some(made) = meta.operations().find(|it| it.name == operation).and_then(|it| it.makes)
    else {
        return attempt(visit, async |tx, _, _| {
            Ok(format!("{}: done.{}", in_words(operation), describe(&run(tx).await?)))
        })
        .await;
    };
    match visit.site.transact(run).await {
        Ok(result) => {
            let name = display::plain(&result["name"]);
            outcome::done(visit, &urls::document(made, &name), &format!("{name} was created."))
        }
        Err(error) => outcome::refused(visit, &meta, error),
    }
}

fn describe(result: &Json) -> String {
    let line =
        |(key, value): (&String, _)| format!("\n{}: {}", in_words(key), display::plain(value));
    match result {
        Json::Null => String::new(),
        Json::Object(result) => result.iter().map(line).collect(),
        other => format!("\n{}", display::plain(other)),
    }
}
