//! Tools for attachments. Only small text passes through the model: see [`crate::transfer`].

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Error, Format, Json, Result, Row, fold, suggest};

use super::result::{capped, joined, paged};
use crate::tool::{Call, Effect, Tool};
use crate::transfer::{self, Parcel};

/// Even with its quotes and line ends escaped, this much fits in a result.
const MOST_INLINE_BYTES: i64 = 32_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetFile {
    doctype: String,
    name: String,
    /// A `file` or `file_name` from the list.
    file: Option<String>,
    #[serde(default)]
    start: u32,
}

impl Tool for GetFile {
    const NAME: &str = "get_file";
    const TITLE: &str = "Get an attachment";
    const DESCRIPTION: &str = "Without `file`, lists a document's attachments. With it, gives a small text as `content`, and \
        anything else as a `download_url` that works once.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, file, start } = self;
        let files = call.tx.files(call.actor, &doctype, &name).await?.rows;
        let Some(wanted) = file else {
            let rest = files.get(start as usize..).unwrap_or_default();
            let most = capped(&call, None).unwrap_or_default() as usize;
            let rows = rest.iter().take(most).map(|file| show(file, call.format())).collect();
            return Ok(paged(rows, rest.len() > most, start));
        };
        let record = choose(&files, &wanted)?;
        let (id, about) = (text(record, "name"), show(record, call.format()));
        if record.get("file_size").as_int().is_some_and(|size| size <= MOST_INLINE_BYTES) {
            let (_, bytes) = call.tx.read_file(call.actor, &doctype, &name, id).await?;
            if let Some(content) = as_text(&bytes) {
                return Ok(joined([about, json!({"content": content})]));
            }
        }
        let arguments = json!({"doctype": doctype, "name": name, "file": id});
        Ok(joined([about, transfer::offer::<DownloadFile>(&call, arguments).await?]))
    }
}

/// Of several with one name, the newest.
fn choose<'f>(files: &'f [Row], wanted: &str) -> Result<&'f Row> {
    let folded = fold(wanted);
    let by_id = files.iter().find(|file| text(file, "name") == wanted);
    let by_name = || files.iter().find(|file| text(file, "file_name") == wanted);
    let in_any_case = || files.iter().find(|file| fold(text(file, "file_name")) == folded);
    by_id.or_else(by_name).or_else(in_any_case).ok_or_else(|| {
        let hint = suggest(wanted, files.iter().map(|file| text(file, "file_name")));
        Error::not_found(format!("This document has no such file.{hint}"))
    })
}

fn text<'f>(file: &'f Row, field: &str) -> &'f str {
    file.get(field).as_text().unwrap_or_default()
}

fn show(file: &Row, format: Format) -> Json {
    let file_name = text(file, "file_name");
    json!({
        "file": text(file, "name"),
        "file_name": file_name,
        "file_size": file.get("file_size"),
        "media_type": mime_guess::from_path(file_name).first_or_octet_stream().essence_str(),
        "owner": file.get("owner"),
        "creation": file.get("creation").show(format),
    })
}

/// Text in any other encoding is downloaded as it is, since a guess could garble it.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    let is_binary = |c: char| c.is_ascii_control() && !c.is_ascii_whitespace();
    (!text.contains(is_binary)).then(|| text.strip_prefix('\u{feff}').unwrap_or(text))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AttachFile {
    doctype: String,
    name: String,
    file_name: String,
    content: Option<String>,
}

impl Tool for AttachFile {
    const NAME: &str = "attach_file";
    const TITLE: &str = "Attach a file";
    const DESCRIPTION: &str = "Attaches the text in `content` to a document. Without `content`, gives an `upload_url` to which \
        any file can be PUT once.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, mut call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, file_name, content } = self;
        let upload = UploadFile { doctype, name, file_name };
        if let Some(content) = content {
            return upload.attach(&mut call, content.as_bytes()).await;
        }
        let UploadFile { doctype, name, file_name } = upload;
        call.tx.check_attach(call.actor, &doctype, &name, &file_name).await?;
        let target = json!({"doctype": doctype, "name": name, "file_name": file_name});
        if call.host.is_dry_run() {
            return Ok(target);
        }
        let reason = call.actor.origin().and_then(|origin| origin.reason.as_deref());
        let arguments = joined([target.clone(), json!({"reason": reason})]);
        let most = json!({"max_bytes": call.tx.site().options().max_file_bytes});
        Ok(joined([target, transfer::offer::<UploadFile>(&call, arguments).await?, most]))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DownloadFile {
    doctype: String,
    name: String,
    file: String,
}

impl Tool for DownloadFile {
    const NAME: &str = "download_file";
    const TITLE: &str = "Download a file";
    const DESCRIPTION: &str = "The use of a `download_url`.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);
    const IS_LISTED: bool = false;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let parcel = Parcel::of(call.caller)?;
        let (record, bytes) =
            call.tx.read_file(call.actor, &self.doctype, &self.name, &self.file).await?;
        parcel.fill(bytes);
        Ok(show(&record, call.format()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UploadFile {
    doctype: String,
    name: String,
    file_name: String,
}

impl Tool for UploadFile {
    const NAME: &str = "upload_file";
    const TITLE: &str = "Upload a file";
    const DESCRIPTION: &str = "The use of an `upload_url`.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);
    const IS_LISTED: bool = false;

    async fn run(self, mut call: Call<'_>) -> Result<Json> {
        let bytes = Parcel::of(call.caller)?.bytes()?;
        self.attach(&mut call, bytes).await
    }
}

impl UploadFile {
    async fn attach(self, call: &mut Call<'_>, bytes: &[u8]) -> Result<Json> {
        let Self { doctype, name, file_name } = self;
        let file = call.tx.attach(call.actor, &doctype, &name, None, &file_name, bytes).await?;
        Ok(json!({
            "doctype": doctype, "name": name, "file": file, "file_name": file_name, "file_size": bytes.len(),
        }))
    }
}
