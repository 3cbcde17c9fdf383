//! Finding an app's package, and sorting its files by where Frappe expects each kind.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use synapse_core::{Json, fold};

use super::gap::Gap;
use super::report::Report;
use super::{Entry, code, is_set};
use crate::input::{files_in, read_text};

const EXTENSIONS: [&str; 11] =
    ["json", "py", "js", "txt", "csv", "toml", "html", "md", "css", "vue", "po"];

/// The lists in a file of `custom/`, whose entries do not say what they are.
const CUSTOMISATIONS: [(&str, &str); 3] = [
    ("custom_fields", "Custom Field"),
    ("property_setters", "Property Setter"),
    ("custom_perms", "Custom DocPerm"),
];

#[derive(Default)]
pub(super) struct Contents {
    /// As `modules.txt` spells them.
    pub modules: BTreeSet<String>,
    pub entries: Vec<Entry>,
    /// What no site could take.
    pub report: Report,
}

pub(super) fn is_package(folder: &Path) -> bool {
    ["hooks.py", "modules.txt"].iter().all(|file| folder.join(file).is_file())
}

/// The folder itself or, for the root of a repository, the package in it.
pub(super) fn packages(path: &Path) -> Result<Vec<PathBuf>> {
    if is_package(path) {
        return Ok(vec![path.canonicalize()?]);
    }
    let mut found = Vec::new();
    if path.is_dir() {
        for entry in fs::read_dir(path).with_context(|| path.display().to_string())? {
            found.push(entry?.path());
        }
    }
    found.retain(|folder| is_package(folder));
    found.sort();
    Ok(found)
}

impl Contents {
    pub(super) fn read(&mut self, package: &Path) -> Result<()> {
        let app = package.file_name().unwrap_or_default().to_string_lossy();
        let modules = read_text(&package.join("modules.txt"))?;
        let modules: Vec<_> = code::listed(&modules).collect();
        self.modules.extend(modules.iter().map(|&module| module.to_owned()));
        let folders: BTreeSet<_> =
            modules.iter().map(|module| fold(module).replace([' ', '-'], "_")).collect();

        for path in files_in(package, &EXTENSIONS)? {
            let parts: Vec<_> =
                path.strip_prefix(package)?.iter().map(|part| part.to_string_lossy()).collect();
            let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
            let file = File { app: &app, path: &path, parts: &parts };
            self.sort(&file, folders.contains(parts[0]))?;
        }
        Ok(())
    }

    fn sort(&mut self, file: &File, is_in_module: bool) -> Result<()> {
        let name = file.parts[file.parts.len() - 1];
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        match (file.parts, extension) {
            (["hooks.py"], _) => {
                for (hook, line) in code::hooks(&file.text()?) {
                    let place = format!("{}:{line}", file.name());
                    self.report.add(Gap::of_hook(hook), &place, hook);
                }
            }
            (["patches.txt"], _) if code::listed(&file.text()?).next().is_some() => {
                self.report.add(Gap::Patches, &file.name(), "");
            }
            (["fixtures", _], "json") => self.add(file, file.json()?, None)?,
            (["fixtures", _], "csv") => self.report.add(Gap::Spreadsheets, &file.name(), ""),

            ([_, "doctype", folder, _], "json") if stem == *folder && is_in_module => {
                self.add(file, file.json()?, Some("DocType"))?;
            }
            ([_, "custom", _], "json") if is_in_module => self.add_customisations(file)?,
            ([_, "doctype", _, _], "json" | "toml") if stem == "test_records" => {
                self.report.add(Gap::Tests, &file.name(), "");
            }
            ([_, "doctype" | "custom", ..], "json") if !is_in_module => {
                self.report.add(Gap::UnlistedModules, &file.folder(1), "");
            }
            ([_, "doctype", folder, _], "py") if stem == *folder => {
                for part in code::controller(&file.text()?) {
                    self.report.add(Gap::Controllers, &file.name(), &part);
                }
            }
            // A report, a page and the like each have a folder, with their code beside the JSON.
            ([_, kind, folder, _, ..], _)
                if is_in_module && *kind != "doctype" && file.is_part_of_document(folder) =>
            {
                let doctype = kind.replace('_', " ");
                self.report.add(
                    Gap::of_doctype(&doctype).unwrap_or(Gap::Desk),
                    &file.folder(3),
                    "",
                );
            }

            (_, _) if stem == "__init__" && file.functions()?.is_empty() => {}
            (["patches", _, ..], _) => {}
            (["www" | "templates" | "public", _, ..], _) => {
                self.report.add(Gap::Website, &file.folder(1), "")
            }
            (["translations" | "locale", _, ..], _) => {
                self.report.add(Gap::Translations, &file.folder(1), "")
            }
            (_, "py") if !file.functions()?.is_empty() => {
                let is_test = stem.starts_with("test_") || file.parts.contains(&"tests");
                self.report.add(if is_test { Gap::Tests } else { Gap::Python }, &file.name(), "");
            }
            (_, "js") if code::is_client_script(&file.text()?) => {
                self.report.add(Gap::ClientScripts, &file.name(), "")
            }
            (_, "json" | "csv" | "html" | "vue") => {
                self.report.add(Gap::OtherFiles, &file.name(), "")
            }
            _ => {}
        }
        Ok(())
    }

    /// `json` is a document or a list of them. Without `doctype`, each must say what it is.
    fn add(&mut self, file: &File, json: Json, doctype: Option<&str>) -> Result<()> {
        let (documents, is_list) = match json {
            Json::Array(documents) => (documents, true),
            document => (vec![document], false),
        };
        for (document, number) in documents.into_iter().zip(1..) {
            let doctype = doctype.or(document["doctype"].as_str()).map(|it| it.trim().to_owned());
            let (Json::Object(values), Some(doctype)) = (document, doctype) else {
                bail!(r#"{}: document {number} is not an object with a "doctype"."#, file.name());
            };
            let number = is_list.then_some(number);
            self.entries.push(Entry { file: file.name(), number, doctype, values });
        }
        Ok(())
    }

    fn add_customisations(&mut self, file: &File) -> Result<()> {
        let Json::Object(mut lists) = file.json()? else {
            bail!("{}: this is not an object, as Export Customizations writes it.", file.name());
        };
        for (key, doctype) in CUSTOMISATIONS {
            if let Some(list) = lists.remove(key).filter(is_set) {
                self.add(file, list, Some(doctype))?;
            }
        }
        if lists.get("links").is_some_and(is_set) {
            self.report.add(Gap::Desk, &file.name(), "links");
        }
        Ok(())
    }
}

struct File<'a> {
    app: &'a str,
    path: &'a Path,
    /// Its path within the package.
    parts: &'a [&'a str],
}

impl File<'_> {
    fn name(&self) -> String {
        format!("{}/{}", self.app, self.parts.join("/"))
    }

    fn folder(&self, depth: usize) -> String {
        format!("{}/{}/", self.app, self.parts[..depth].join("/"))
    }

    /// Whether `folder`, the third part of its path, holds a JSON file of the same name.
    fn is_part_of_document(&self, folder: &str) -> bool {
        let holder = self.path.ancestors().nth(self.parts.len() - 3);
        holder.is_some_and(|holder| holder.join(format!("{folder}.json")).is_file())
    }

    fn text(&self) -> Result<String> {
        read_text(self.path)
    }

    fn functions(&self) -> Result<Vec<String>> {
        Ok(code::functions(&self.text()?))
    }

    fn json(&self) -> Result<Json> {
        serde_json::from_str(&self.text()?)
            .with_context(|| format!("{}: this is not JSON", self.name()))
    }
}
