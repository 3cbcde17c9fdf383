//! A document's attachments: adding, removing and serving them.

use actix_web::HttpResponse;
use actix_web::web::{Path, Payload, Query};
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Document, Result, Row, Tx};

use super::actions::attempt;
use super::outcome;
use crate::admission::Place;
use crate::desk::{DeskResult, Posted, Visit};
use crate::download::attachment;
use crate::page::ErrorPage;
use crate::request::read_file;

/// Where the engine's `file_url` says that a file is.
pub(in crate::desk) const PATH: &str = "/private/files";

pub(super) struct Attachment {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) url: String,
    pub(super) size: String,
}

pub(super) async fn of(visit: &Visit, doc: &Document) -> Result<Vec<Attachment>> {
    let files = visit.tx.files(&visit.actor, &doc.meta().name, doc.name()).await?;
    let describe = |file: &Row| {
        let text = |field| file.get(field).as_text().unwrap_or_default().to_owned();
        let size = match file.get("file_size").as_int().unwrap_or_default() {
            bytes @ ..1_000 => format!("{bytes} B"),
            bytes @ ..1_000_000 => format!("{} kB", bytes / 1_000),
            bytes => format!("{:.1} MB", bytes as f64 / 1e6),
        };
        Attachment { id: text("name"), name: text("file_name"), url: text("file_url"), size }
    };
    Ok(files.rows.iter().map(describe).collect())
}

/// An Attach field can hold any text, and only the address of a file here becomes a link.
pub(super) fn is_own_url(url: &str) -> bool {
    let id = url.strip_prefix(PATH).and_then(|rest| rest.strip_prefix('/'));
    id.is_some_and(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
}

#[derive(Deserialize)]
pub(super) struct Upload {
    file_name: String,
    field: Option<String>,
}

/// The body is the file itself.
pub(super) async fn attach(visit: Visit, upload: Query<Upload>, payload: Payload) -> DeskResult {
    let (meta, name) = (visit.doctype()?, visit.name());
    let bytes = read_file(&visit.request, payload, visit.site.options().max_file_bytes).await;
    let bytes = bytes.map_err(ErrorPage::from)?;
    let work = async |tx: &mut Tx| {
        let field = upload.field.as_deref();
        tx.attach(&visit.actor, &meta.name, &name, field, &upload.file_name, &bytes).await
    };
    match visit.site.transact(work).await {
        Ok(id) => {
            Ok(HttpResponse::Ok()
                .json(json!({"outcome": "done", "location": format!("{PATH}/{id}")})))
        }
        Err(error) => outcome::refused(&visit, &meta, error),
    }
}

pub(super) async fn detach(posted: Posted) -> DeskResult {
    let file = posted.get("file").unwrap_or_default();
    attempt(&posted.visit, async |tx, doctype, name| {
        tx.detach(&posted.visit.actor, doctype, name, file).await?;
        Ok("The file was removed.".into())
    })
    .await
}

pub(in crate::desk) async fn download(visit: Visit, id: Path<String>) -> DeskResult {
    let place = Place::of(&visit.request);
    let room = place.buffer(visit.site.options().max_file_bytes).await;
    let room = room.map_err(ErrorPage::Outage)?;
    let (file, bytes) = visit.tx.open_file(&visit.actor, &id).await?;
    place.keep(room, bytes.len());
    let file_name = file.get("file_name").as_text().unwrap_or_default();
    Ok(attachment(file_name, media_type(&bytes), bytes))
}

/// Only pictures that cannot hold a script keep their type, so that an Attach Image can show them.
fn media_type(bytes: &[u8]) -> &'static str {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => "application/octet-stream",
    }
}
