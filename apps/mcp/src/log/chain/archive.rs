//! The rows that retention drops, as gzipped JSON Lines between two signed notes: the link that they
//! go on from, and the last of their own.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;
use synapse_core::{Error, Result};
use tempfile::NamedTempFile;

use super::check::KeptHead;
use super::{Chain, Checker, Link, RowText, Verification};
use crate::Agents;

const FOLDER: &str = "log-archive";
const START: &str = "archive start";
const END: &str = "archive end";

/// Far beyond any row, and yet a limit on what a damaged file can make a reader hold.
const LONGEST_LINE: u64 = 1 << 30;

/// A file that is being written. It gets its name only once it is whole and on disk.
pub(crate) struct Archive<'a> {
    chain: &'a Chain<'a>,
    out: BufWriter<GzEncoder<NamedTempFile>>,
    folder: PathBuf,
    first: i64,
}

impl<'a> Archive<'a> {
    pub(crate) fn begin(chain: &'a Chain<'a>, after: &Link) -> Result<Self> {
        let folder = chain.site.options().folder.join(FOLDER);
        let file = fs::create_dir_all(&folder)
            .and_then(|()| NamedTempFile::with_prefix_in(".partial-", &folder))
            .map_err(|error| file_error(&folder, error))?;
        let out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        let mut archive = Self { chain, out, folder, first: after.position + 1 };
        archive.add_note(START, after).map(|()| archive)
    }

    pub(crate) fn add(&mut self, line: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut self.out, line).map_err(|it| file_error(&self.folder, it))?;
        self.out.write_all(b"\n").map_err(|error| file_error(&self.folder, error))
    }

    pub(crate) fn finish(mut self, last: &Link) -> Result<()> {
        self.add_note(END, last)?;
        let path = self.folder.join(format!("{:012}-{:012}.jsonl.gz", self.first, last.position));
        let store = || -> std::io::Result<()> {
            let file = self.out.into_inner()?.finish()?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            // The rows are dropped next, so the name must outlast a power cut too.
            #[cfg(unix)]
            File::open(&self.folder)?.sync_all()?;
            Ok(())
        };
        store().map_err(|error| file_error(&path, error))
    }

    fn add_note(&mut self, name: &str, link: &Link) -> Result<()> {
        let (content, signature) = self.chain.sign_note(name, link)?;
        self.add(&json!({"note": name, "content": content, "signature": signature}))
    }
}

impl Agents {
    /// Verifies archives of this site's log, which must follow one another without a gap.
    pub fn verify_archives(&self, files: &[PathBuf], head: Option<&str>) -> Result<Verification> {
        let chain = Chain::of(&self.site, &self.system)?;
        let mut starts = Vec::new();
        for path in files {
            let first = Lines::open(path)?.next()?.unwrap_or_default();
            let start = read_note(&chain, START, &first)
                .ok_or_else(|| file_error(path, "it is not an archive of this site's log."))?;
            starts.push((start, path));
        }
        starts.sort_by_key(|(start, _)| start.position);
        let origin = starts.first().map(|(start, _)| start.clone()).unwrap_or_default();
        let kept = head.map(KeptHead::parse).transpose()?;
        let mut checker = Checker::new(&chain, origin.clone(), kept);
        let (mut problems, mut reached) = (Vec::new(), origin.position);
        for (start, path) in starts {
            // Files may overlap: a run that was interrupted archives its rows again.
            if start.position > reached {
                let (first, last) = (reached + 1, start.position);
                problems.push(format!("Entries {first} to {last} are in none of these files."));
            }
            checker.move_to(start);
            let is_whole = follow(&chain, &mut checker, path)?;
            let breaks = checker.breaks.drain(..).map(|found| found.to_string());
            let cut = (!is_whole).then(|| "Its end is missing or was altered.".to_owned());
            problems.extend(breaks.chain(cut).map(|it| format!("{}: {it}", path.display())));
            reached = reached.max(checker.at.position);
        }
        problems.extend(checker.doubt_about_kept_head(origin.position));
        Ok(Verification { problems, ..Verification::of(&checker) })
    }
}

/// Says whether the file ends where its last note says.
fn follow(chain: &Chain, checker: &mut Checker, path: &Path) -> Result<bool> {
    let mut lines = Lines::open(path)?;
    lines.next()?;
    let mut end = None;
    while let Some(line) = lines.next()? {
        end = read_note(chain, END, &line);
        if end.is_none() {
            checker.follow(&line);
        }
    }
    Ok(end.is_some_and(|end| end == checker.at))
}

fn read_note(chain: &Chain, name: &str, line: &RowText) -> Option<Link> {
    let is_named = line.get("note") == name && line.0.len() == 3;
    let note = is_named.then(|| chain.open_note(name, line.get("content"), line.get("signature")));
    note.filter(|note| !note.is_forged).map(|note| note.content)
}

struct Lines<'a> {
    path: &'a Path,
    reader: Box<dyn BufRead>,
    number: u64,
}

impl<'a> Lines<'a> {
    /// Whoever has looked into an archive may have unpacked it.
    fn open(path: &'a Path) -> Result<Self> {
        let failed = |error| file_error(path, error);
        let mut file = BufReader::new(File::open(path).map_err(failed)?);
        let reader: Box<dyn BufRead> = match file.fill_buf().map_err(failed)? {
            [0x1f, 0x8b, ..] => Box::new(BufReader::new(MultiGzDecoder::new(file))),
            _ => Box::new(file),
        };
        Ok(Self { path, reader, number: 0 })
    }

    fn next(&mut self) -> Result<Option<RowText>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            let read = self.reader.by_ref().take(LONGEST_LINE).read_line(&mut line);
            if read.map_err(|error| self.damaged(error))? == 0 {
                return Ok(None);
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                return serde_json::from_str(line).map(Some).map_err(|error| self.damaged(error));
            }
        }
    }

    fn damaged(&self, cause: impl Display) -> Error {
        let number = self.number;
        file_error(self.path, format!("line {number} is not that of a log archive ({cause})."))
    }
}

fn file_error(path: &Path, cause: impl Display) -> Error {
    Error::input(format!("{}: {cause}", path.display()))
}
