//! Files and standard input, as commands read them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempPath};

pub(crate) const STDIN: &str = "standard input";

/// What a path on the command line names, as a file that can be read more than once.
pub(crate) struct Input {
    /// What errors call it.
    pub name: String,
    pub path: PathBuf,
    _copy: Option<TempPath>,
}

impl Input {
    /// `-` is standard input. That, like any other pipe, is copied to a temporary file.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if name == "-" {
            return Self::copy(STDIN.into(), io::stdin());
        }
        if path.is_file() {
            return Ok(Self { name, path: path.to_owned(), _copy: None });
        }
        let pipe = File::open(path).context(name.clone())?;
        Self::copy(name, pipe)
    }

    fn copy(name: String, mut pipe: impl Read) -> Result<Self> {
        let mut copy = NamedTempFile::new()?;
        io::copy(&mut pipe, &mut copy).context(name.clone())?;
        Ok(Self { name, path: copy.path().to_owned(), _copy: Some(copy.into_temp_path()) })
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(&path.display().to_string(), fs::read(path))
}

pub(crate) fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    decode(STDIN, io::stdin().read_to_end(&mut bytes).map(|_| bytes))
}

fn decode(name: &str, bytes: io::Result<Vec<u8>>) -> Result<String> {
    let bytes = bytes.context(name.to_owned())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{name}: this is not UTF-8 text. Save it as UTF-8.");
    Ok(text.into_owned())
}

/// In order of name, subfolders included. Hidden files, which editors and macOS leave, are passed over.
pub(crate) fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.with_context(|| folder.display().to_string())?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files.extend(files_in(&path, extensions)?);
        } else if has_extension(&path, extensions) {
            files.push(path);
        }
    }
    Ok(files)
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
