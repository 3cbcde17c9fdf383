//! Importing JSON files of any size, a batch of documents at a time.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{BATCH, Fixture, Imported, defining_rank};
use crate::{Actor, Error, Json, Result, Tx};

/// A batch ends early at this much text, so that large documents do not fill the memory.
const BATCH_BYTES: usize = 2 << 20;

/// A file that holds one document, or an array of them. It is read more than once.
#[derive(Clone)]
pub struct FixtureFile {
    /// What errors call it.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Definitions,
    Rest,
}

#[doc(hidden)]
impl Tx {
    /// As [`import`](Self::import), with only a few batches in memory. `progress` is told how many
    /// documents are done.
    pub async fn import_files(
        &mut self,
        system: &Actor,
        files: &[FixtureFile],
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Imported> {
        self.dialect().widen_cache(&self.conn).await?;
        let mut definitions = Vec::new();
        let mut batches = read(files, Pass::Definitions);
        while let Some(batch) = batches.recv().await {
            definitions.extend(batch?);
        }
        let mut total = self.import(system, &definitions).await?;
        let mut batches = read(files, Pass::Rest);
        while let Some(batch) = batches.recv().await {
            let batch = batch.inspect_err(|_| self.has_failed = true)?;
            let imported = self.import(system, &batch).await?;
            total.created += imported.created;
            total.updated += imported.updated;
            total.warnings.extend(imported.warnings);
            progress(total.created + total.updated);
        }
        Ok(total)
    }
}

/// Parses on a thread of its own, which ends when the receiver is dropped.
fn read(files: &[FixtureFile], pass: Pass) -> mpsc::Receiver<Result<Vec<Fixture>>> {
    let (sender, receiver) = mpsc::channel(1);
    let files = files.to_vec();
    tokio::task::spawn_blocking(move || {
        let mut reader = Reader { pass, sender, batch: Vec::new(), bytes: 0 };
        let outcome = files.iter().try_for_each(|file| reader.read(file));
        let _ = reader.sender.blocking_send(outcome.map(|()| reader.batch));
    });
    receiver
}

struct Reader {
    pass: Pass,
    sender: mpsc::Sender<Result<Vec<Fixture>>>,
    batch: Vec<Fixture>,
    bytes: usize,
}

impl Reader {
    fn read(&mut self, file: &FixtureFile) -> Result<()> {
        let opened = File::open(&file.path);
        let opened = opened.map_err(|error| Error::input(error.to_string()).at(&file.name))?;
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(opened);
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
        let mut refusal = None;
        let visitor = Documents { reader: self, source: &file.name, refusal: &mut refusal };
        json.deserialize_any(visitor).and_then(|()| json.end()).map_err(|error| {
            refusal.unwrap_or_else(|| {
                let message = format!("this is not one JSON object or array in UTF-8: {error}");
                Error::input(message).at(&file.name)
            })
        })
    }

    fn take(&mut self, text: &str, place: impl FnOnce() -> String) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Head {
            doctype: String,
        }
        // Most documents are no definitions, and need not be built to find that out.
        if self.pass == Pass::Definitions
            && serde_json::from_str(text).is_ok_and(|it: Head| defining_rank(&it.doctype).is_none())
        {
            return Ok(());
        }
        let fixture = match serde_json::from_str(text) {
            Ok(json) => Fixture::new(place(), json)?,
            Err(error) => return Err(Error::input(error.to_string()).at(place())),
        };
        if defining_rank(&fixture.doctype).is_some() == (self.pass == Pass::Definitions) {
            self.batch.push(fixture);
            self.bytes += text.len();
        }
        if self.batch.len() == BATCH || self.bytes >= BATCH_BYTES {
            self.bytes = 0;
            let sent = self.sender.blocking_send(Ok(std::mem::take(&mut self.batch)));
            sent.map_err(|_| Error::internal("the import has ended"))?;
        }
        Ok(())
    }
}

struct Documents<'a> {
    reader: &'a mut Reader,
    source: &'a str,
    /// Why it stopped, where the JSON itself is sound.
    refusal: &'a mut Option<Error>,
}

impl<'de> Visitor<'de> for Documents<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a document or an array of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let text = Json::deserialize(MapAccessDeserializer::new(map))?.to_string();
        *self.refusal = self.reader.take(&text, || self.source.to_owned()).err();
        self.refusal.as_ref().map_or(Ok(()), |error| Err(A::Error::custom(error)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut documents: A) -> Result<(), A::Error> {
        let mut number = 0;
        while let Some(text) = documents.next_element::<Box<RawValue>>()? {
            number += 1;
            let place = || format!("{}, document {number}", self.source);
            if let Err(error) = self.reader.take(text.get(), place) {
                return Err(A::Error::custom(self.refusal.insert(error)));
            }
        }
        Ok(())
    }
}
