//! Documents from a spreadsheet, whose rows need not pass through the model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::sheet::{ImportOptions, ImportReport, Sheet};
use synapse_core::{Action, Error, ErrorKind, Json, Result, Value};

use super::result::joined;
use crate::tool::{Call, Effect, Tool};
use crate::transfer::{self, Parcel};
use crate::uploaded_sheets;

/// Every change is held in memory until the call ends, for the guardrails, the log and undo.
const MOST_ROWS: u64 = 2000;
/// The `error` is all that a batch, a script and the log keep of a failure.
const PROBLEMS_IN_MESSAGE: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ImportRows {
    doctype: String,
    file: Option<String>,
    csv: Option<String>,
    /// Find documents to update by these, not by name.
    #[serde(default)]
    key_fields: Vec<String>,
    #[serde(default)]
    ignore_columns: Vec<String>,
    /// dmy, mdy or ymd.
    date_order: Option<String>,
    /// point or comma.
    decimal_mark: Option<String>,
    encoding: Option<String>,
    sheet: Option<String>,
}

impl Tool for ImportRows {
    const NAME: &str = "import_rows";
    const TITLE: &str = "Import a spreadsheet";
    const DESCRIPTION: &str = "Creates or updates documents from up to 2000 rows of CSV or XLSX, all or nothing. Give \
        `csv` text or a `file` id: an attachment's or, after a call with neither, the one that a PUT to its `upload_url` \
        answers. Headers are fieldnames; items.qty REPLACES that table, which goes on in rows with the other cells empty.";
    const EFFECT: Effect = Effect::Anything;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let doctype = call.tx.doctype(&self.doctype).map_or(self.doctype, |it| it.name.clone());
        let bytes = match (self.file, self.csv) {
            (Some(file), None) => read(&call, &file).await?,
            (None, Some(csv)) => csv.into_bytes(),
            (None, None) => return offer_upload(&call, &doctype).await,
            _ => return Err(Error::input("Give either file or csv, not both.")),
        };
        let options = ImportOptions {
            key_fields: self.key_fields,
            ignore_columns: self.ignore_columns,
            date_order: self.date_order.as_deref().map(str::parse).transpose()?,
            decimal_mark: self.decimal_mark.as_deref().map(str::parse).transpose()?,
            encoding: self.encoding,
            sheet: self.sheet,
            most_rows: Some(MOST_ROWS),
            ..ImportOptions::default()
        };
        let sheet = Sheet::from_bytes(bytes);
        let report = call.tx.import_sheet(call.actor, &doctype, &sheet, &options, &|_| {}).await?;
        if let Some(first) = report.problems.first() {
            return Err(refusal(&call, first.kind, &report));
        }
        let ImportReport { created, updated, warnings, .. } = report;
        let counts =
            json!({"created": created, "updated": updated, "row_count": created + updated});
        Ok(joined([json!({"doctype": doctype}), counts, json!({"warnings": warnings})]))
    }
}

async fn read(call: &Call<'_>, file: &str) -> Result<Vec<u8>> {
    if let Some(bytes) = uploaded_sheets::read(call, file).await? {
        return Ok(bytes);
    }
    match call.tx.open_file(call.actor, file).await {
        Ok((_, bytes)) => Ok(bytes),
        // Nothing may tell of a document that the caller cannot read.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotGranted) => {
            Err(Error::not_found(
                "There is no such file that this connection may read. Give the `file` that an upload answered or get_file lists, or leave it out to get an upload_url.",
            ))
        }
        Err(error) => Err(error),
    }
}

async fn offer_upload(call: &Call<'_>, doctype: &str) -> Result<Json> {
    let target = json!({"doctype": doctype});
    if call.host.is_dry_run() {
        return Ok(target);
    }
    let address = transfer::offer::<UploadSheet>(call, target.clone()).await?;
    Ok(joined([target, address, json!({"max_bytes": uploaded_sheets::most_bytes(call)})]))
}

fn refusal(call: &Call, kind: ErrorKind, report: &ImportReport) -> Error {
    let ImportReport { problems, problem_count, .. } = report;
    call.host.explain_failure("error_count", *problem_count);
    call.host.explain_failure("errors", json!(problems));
    let mut lines = vec![format!("Nothing was imported. Errors in the file: {problem_count}.")];
    lines.extend(problems.iter().take(PROBLEMS_IN_MESSAGE).map(ToString::to_string));
    Error::new(kind, lines.join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UploadSheet {
    doctype: String,
}

impl Tool for UploadSheet {
    const NAME: &str = "upload_sheet";
    const TITLE: &str = "Upload a spreadsheet";
    const DESCRIPTION: &str = "The use of the `upload_url` of import_rows.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);
    const IS_LISTED: bool = false;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let bytes = Parcel::of(call.caller)?.bytes()?;
        let (file, expiry) = uploaded_sheets::keep(&call, bytes).await?;
        Ok(json!({
            "doctype": self.doctype, "file": file, "file_size": bytes.len(),
            "expires_at": Value::from(expiry).show(call.format()),
        }))
    }
}
