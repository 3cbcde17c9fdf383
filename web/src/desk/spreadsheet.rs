//! Files that the desk hands out to be opened in a spreadsheet.

use std::fs::File;
use std::io::{self, Read};

use actix_web::HttpResponse;
use actix_web::body::{MessageBody, SizedStream};
use actix_web::web::{self, Bytes};
use futures_util::stream;
use synapse_core::{Error, ExportFormat};

use super::DeskResult;
use crate::download::attachment;

const CHUNK_BYTES: u64 = 256 * 1024;

pub(super) fn csv(stem: &str, body: impl MessageBody + 'static) -> HttpResponse {
    attachment(&format!("{stem}.csv"), ExportFormat::Csv.media_type(), body)
}

/// `stem` is the file's name without its extension.
pub(super) fn send(stem: &str, format: ExportFormat, file: File) -> DeskResult {
    let size = file.metadata().map_err(Error::internal)?.len();
    let chunks = stream::try_unfold(file, |file| async {
        let read = move || {
            let mut chunk = Vec::new();
            let length = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            io::Result::Ok((length > 0).then(|| (Bytes::from(chunk), file)))
        };
        web::block(read).await.map_err(io::Error::other)?
    });
    let file_name = format!("{stem}.{}", format.extension());
    Ok(attachment(&file_name, format.media_type(), SizedStream::new(size, chunks)))
}
