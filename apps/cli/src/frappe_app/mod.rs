//! Importing Frappe apps from their folders: all that has a home here, and a report of the rest.

mod code;
mod definitions;
mod files;
mod gap;
mod load;
mod order;
mod records;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use synapse_core::{Error, Fixture, Json, Object, Tx};

use self::files::Contents;
use self::load::Loader;
use self::report::Report;
use crate::site::Operator;

/// One or more apps, read and not yet imported.
pub(crate) struct FrappeApps(Contents);

/// A document in one of an app's files.
#[derive(Clone)]
struct Entry {
    file: String,
    /// From 1, in a file that holds a list.
    number: Option<usize>,
    doctype: String,
    values: Object,
}

impl FrappeApps {
    /// Nothing if no path is an app's folder.
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Option<Self>> {
        let (mut packages, mut others) = (Vec::new(), Vec::new());
        for path in paths {
            refuse_bench(path)?;
            match files::packages(path)? {
                found if found.is_empty() => others.push(path),
                found => packages.extend(found),
            }
        }
        if packages.is_empty() {
            return Ok(None);
        }
        if let Some(other) = others.first() {
            bail!("{}: this is not a Frappe app. Import it after the apps.", other.display());
        }
        let mut contents = Contents::default();
        packages.iter().try_for_each(|package| contents.read(package))?;
        Ok(Some(Self(contents)))
    }

    pub(crate) async fn import(
        &self,
        operator: &Operator,
        is_dry_run: bool,
    ) -> Result<Report, Error> {
        let Operator { site, system } = operator;
        let load = async |tx: &mut Tx| Loader::new(tx, system, is_dry_run).load(&self.0).await;
        match is_dry_run {
            true => load(&mut site.write().await?).await,
            false => site.transact(load).await,
        }
    }
}

/// As a plain folder of JSON it would fail on some package.json, which would tell nobody why.
fn refuse_bench(path: &Path) -> Result<()> {
    for apps in [path.join("apps"), path.to_owned()] {
        ensure!(
            !files::is_package(&apps.join("frappe/frappe")),
            "{}: this holds all the apps of a bench. Name those to import, as in {}.",
            path.display(),
            apps.join("NAME").display()
        );
    }
    Ok(())
}

impl Entry {
    /// Empty if the key is missing or is not text.
    fn text(&self, key: &str) -> &str {
        text(&self.values, key)
    }

    fn place(&self) -> String {
        match self.number {
            Some(number) => format!("{}, document {number}", self.file),
            None => self.file.clone(),
        }
    }

    fn into_fixtures(self) -> Result<Vec<Fixture>, Error> {
        let (place, mut values) = (self.place(), self.values);
        values.insert("doctype".into(), self.doctype.into());
        Fixture::read(&place, values.into())
    }
}

fn text<'a>(values: &'a Object, key: &str) -> &'a str {
    values.get(key).and_then(Json::as_str).unwrap_or_default().trim()
}

/// An export has every key, and most hold nothing.
fn is_set(json: &Json) -> bool {
    match json {
        Json::Null => false,
        Json::Bool(flag) => *flag,
        Json::Number(number) => number.as_f64() != Some(0.0),
        Json::String(text) => !text.is_empty(),
        Json::Array(list) => !list.is_empty(),
        Json::Object(object) => !object.is_empty(),
    }
}
