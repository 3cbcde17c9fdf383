//! Saving a draft, and showing what saving it would compute.

use actix_web::HttpResponse;
use actix_web::web::Payload;
use serde_json::json;
use synapse_core::{Error, Meta, Right, Tx};

use super::draft::{Draft, Start, unchanged_since};
use super::sheet::Reader;
use super::{outcome, timeline};
use crate::desk::{DeskResult, Visit, display, urls};
use crate::outage::Outage;
use crate::page::ErrorPage;
use crate::request::{json, read_body};

async fn read_draft(visit: &Visit, payload: Payload) -> DeskResult<Draft> {
    let body = read_body(&visit.request, payload, visit.site.options().max_body_bytes).await;
    let draft = json::parse(&body.map_err(ErrorPage::from)?, 0).and_then(serde_json::from_value);
    Ok(draft.map_err(|error| Error::input(format!("The form could not be read: {error}.")))?)
}

pub(super) async fn save(visit: Visit, payload: Payload) -> DeskResult {
    let (meta, draft) = (visit.doctype()?, read_draft(&visit, payload).await?);
    let values = draft.values(&meta);
    let work = async |tx: &mut Tx| {
        let mut edit = draft.start.open(tx, &visit.actor, &meta.name).await?;
        if let Start::Stored(_) = draft.start {
            edit.expect(&unchanged_since(&draft.modified))?;
        }
        let original = draft.start.original_modified(tx, &visit.actor, &meta.name).await?;
        if original.is_some_and(|modified| modified != draft.modified) {
            return Err(Error::conflict(
                "The original has changed since you copied it. Duplicate it again.",
            ));
        }
        edit.set(&values)?;
        let saved = tx.finish(edit).await?;
        let may_read = tx.find(&visit.actor, &meta.name, saved.name()).await?.is_some();
        Ok((saved, may_read, tx.warnings().to_vec()))
    };
    match visit.site.transact(work).await {
        Ok((saved, true, warnings)) => {
            let message = [vec!["Saved.".to_owned()], warnings].concat().join("\n");
            outcome::done(&visit, &urls::document(&meta.name, saved.name()), &message)
        }
        Ok((saved, false, _)) => {
            let message = format!("Saved as {}, which you may not read.", saved.name());
            outcome::done(&visit, &urls::new_document(&meta.name), &message)
        }
        Err(error) if Outage::is_behind(&error) => Err(error.into()),
        Err(error) => match conflict(&visit, &meta, &draft).await? {
            Some(conflict) => Ok(conflict),
            None => outcome::refused(&visit, &meta, error),
        },
    }
}

/// The document as someone else has left it, if they have. The page lays the user's edits over it.
async fn conflict(visit: &Visit, meta: &Meta, draft: &Draft) -> DeskResult<Option<HttpResponse>> {
    let Start::Stored(name) = &draft.start else { return Ok(None) };
    let Ok(doc) = visit.tx.get(&visit.actor, &meta.name, name).await else { return Ok(None) };
    if display::plain(&doc.get("modified").show(visit.format())) == draft.modified {
        return Ok(None);
    }
    let rights = visit.tx.rights(visit.user(), &meta.name, name).await?;
    let may_write = rights.usable.contains(&Right::Write);
    let sheet = Reader::new(visit, &doc, &draft.start, may_write).await?.sheet()?;
    let by = timeline::full_name(visit, doc.text("modified_by").unwrap_or_default()).await?;
    Ok(Some(HttpResponse::Ok().json(json!({"outcome": "conflict", "by": by, "sheet": sheet}))))
}

/// Runs the first steps of the real save, in a transaction that is never committed.
pub(super) async fn preview(visit: Visit, payload: Payload) -> DeskResult {
    let (meta, draft) = (visit.doctype()?, read_draft(&visit, payload).await?);
    let (doc, is_computed, refusal) = {
        let mut tx = visit.site.write().await?;
        let mut edit = draft.start.open(&tx, &visit.actor, &meta.name).await?;
        match edit.set(&draft.values(&meta)) {
            Ok(()) => {
                let preview = tx.preview(edit).await?;
                (preview.doc, preview.is_computed, preview.refusal)
            }
            Err(refusal) => (edit.view()?, false, Some(refusal)),
        }
    };
    let problems = match refusal {
        Some(error) if Outage::is_behind(&error) => return Err(error.into()),
        Some(error) => outcome::problems(&visit, &meta, &error),
        None => Vec::new(),
    };
    let sheet = Reader::new(&visit, &doc, &draft.start, true).await?.sheet()?;
    let answer = json!({"sheet": sheet, "isComputed": is_computed, "problems": problems});
    Ok(HttpResponse::Ok().json(answer))
}
