//! Importing a spreadsheet, as the person who is signed in.
//!
//! The page sends the file once for the preview and again to import it, and each answer reports
//! its own progress. So nothing is kept in between, and any node can take either request.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::web::{self, Bytes, Payload, ServiceConfig};
use askama::Template;
use futures_util::stream;
use serde_json::json;
use synapse_core::sheet::{ImportOptions, ImportReport, Progress, Sheet};
use synapse_core::{Actor, Error, ExportFormat, Json, Meta, Result, Site, Tx};
use tokio::sync::watch;

use super::{DeskError, DeskResult, Frame, Visit, spreadsheet, urls};
use crate::page::ErrorPage;
use crate::request::read_file;

/// How often progress is reported, which also keeps a proxy from giving up on the answer.
const PULSE: Duration = Duration::from_millis(250);

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(web::resource("/{slug}/-/import").get(show).post(run))
        .service(web::resource("/{slug}/-/import/template.{format}").get(template));
}

#[derive(Template)]
#[template(path = "desk/import.html")]
struct ImportView {
    frame: Frame,
    meta: Arc<Meta>,
    url: String,
    list_url: String,
    max_file_bytes: usize,
}

fn requested(visit: &Visit) -> DeskResult<Arc<Meta>> {
    let meta = visit.doctype()?;
    if !visit.may_import(&meta) {
        let message = format!("You may not create or change {} from a file.", meta.name);
        return Err(Error::not_permitted(message).into());
    }
    Ok(meta)
}

async fn show(visit: Visit) -> DeskResult {
    let meta = requested(&visit)?;
    let list_url = urls::list(&meta.name);
    Ok(visit.render(&ImportView {
        frame: visit.frame("Import").under(&meta.name, &list_url),
        url: urls::import(&meta.name),
        max_file_bytes: visit.site.options().max_file_bytes,
        list_url,
        meta,
    }))
}

async fn template(visit: Visit) -> DeskResult {
    let meta = requested(&visit)?;
    let format = match visit.request.match_info().get("format") {
        Some("csv") => ExportFormat::Csv,
        Some("xlsx") => ExportFormat::Xlsx,
        _ => return Err(DeskError::not_found()),
    };
    let file = visit.tx.import_template(&visit.actor, &meta.name, format).await?;
    spreadsheet::send(&format!("{} template", meta.name), format, file)
}

/// The body is the file itself. The answer is lines of JSON: progress, and then the outcome.
async fn run(visit: Visit, payload: Payload) -> DeskResult {
    let meta = requested(&visit)?;
    let options = options(&visit)?;
    let bytes = read_file(&visit.request, payload, visit.site.options().max_file_bytes).await;
    let sheet = Sheet::from_bytes(bytes.map_err(ErrorPage::from)?);
    let Visit { site, actor, .. } = visit;
    let (reporter, progress) = watch::channel(Progress { done: 0, total: 0 });

    // A task of its own, so that a slow reader cannot stall the transaction.
    let task = tokio::spawn(Import { actor, meta, sheet, options, reporter }.run(site));
    let lines = stream::unfold(Some((task, progress)), |running| async {
        let (mut task, progress) = running?;
        let Ok(ended) = tokio::time::timeout(PULSE, &mut task).await else {
            let Progress { done, total } = *progress.borrow();
            return Some((line(&json!({"done": done, "total": total})), Some((task, progress))));
        };
        let outcome = match ended.map_err(Error::internal).flatten() {
            Ok(report) => json!({"report": report}),
            Err(error) => json!({"error": DeskError::from(error).to_string()}),
        };
        Some((line(&outcome), None))
    });
    let mut response = HttpResponse::Ok();
    response.content_type("application/x-ndjson").insert_header(("X-Accel-Buffering", "no"));
    Ok(response.streaming(lines))
}

struct Import {
    actor: Actor,
    meta: Arc<Meta>,
    sheet: Sheet,
    options: ImportOptions,
    reporter: watch::Sender<Progress>,
}

impl Import {
    /// Rolls back as soon as nobody follows its progress.
    async fn run(self, site: Site) -> Result<ImportReport> {
        let import = &self;
        tokio::select! {
            outcome = site.transact(async move |tx: &mut Tx| import.run_in(tx).await) => outcome,
            () = self.reporter.closed() => Err(Error::input("The page was closed.")),
        }
    }

    async fn run_in(&self, tx: &mut Tx) -> Result<ImportReport> {
        let report = |progress| _ = self.reporter.send(progress);
        tx.import_sheet(&self.actor, &self.meta.name, &self.sheet, &self.options, &report).await
    }
}

fn line(json: &Json) -> Result<Bytes, Infallible> {
    Ok(format!("{json}\n").into())
}

fn options(visit: &Visit) -> Result<ImportOptions> {
    let list = |name| {
        let text = visit.parameters(name).collect::<Vec<_>>().join(",");
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    };
    Ok(ImportOptions {
        key_fields: list("key_fields"),
        ignore_columns: list("ignore_columns"),
        ignore_unknown: visit.parameter("ignore_unknown").is_some(),
        sheet: visit.parameter("sheet"),
        encoding: visit.parameter("encoding"),
        date_order: visit.parameter("date_order").as_deref().map(str::parse).transpose()?,
        decimal_mark: visit.parameter("decimal_mark").as_deref().map(str::parse).transpose()?,
        dry_run: visit.parameter("confirmed").is_none(),
        ..ImportOptions::default()
    })
}
