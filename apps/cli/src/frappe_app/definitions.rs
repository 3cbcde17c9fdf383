//! Choosing the DocTypes and customisations that apply on this site.
//!
//! Customisations lose their names, which differ from site to site. The import then finds each by
//! what it applies to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use synapse_core::{Error, FieldType, Json, Meta, Result, fold};

use super::Entry;
use super::gap::Gap;
use super::load::Loader;

/// The modules of the DocTypes that run the site, as opposed to those of a business app.
const PLATFORM: [&str; 2] = ["Core", "Synapse"];

/// The keys of a DocType that no file of Frappe's has, so that the site's values stay.
const OUR_KEYS: [&str; 2] = ["indexes", "other_keys"];

impl Loader<'_> {
    pub(super) fn doctypes(
        &mut self,
        entries: Vec<Entry>,
        modules: &BTreeSet<String>,
    ) -> Result<Vec<Entry>> {
        let keys = self.tx.doctype("DocType").map_or(&[][..], |meta| meta.fields());
        let keys =
            keys.iter().filter(|key| !key.is_standard && !OUR_KEYS.contains(&key.name.as_str()));
        let mut files = HashMap::new();
        let mut taken = Vec::new();
        for mut entry in entries {
            let name = entry.text("name");
            if let Some(other) = files.insert(fold(name), entry.file.clone()) {
                return Err(
                    Error::conflict(format!("{other} defines {name} too.")).at(entry.place())
                );
            }
            if let Some(meta) = self.tx.doctype(name) {
                if meta.is_built_in() {
                    self.report.add(Gap::BuiltIn, &entry.file, name);
                    continue;
                }
                let module = meta.module.as_deref().unwrap_or_default();
                if module != entry.text("module") && !modules.contains(module) {
                    let problem = format!(
                        "the site has its own {name}, in another module. Rename one or, to replace the site's, give it the file's module."
                    );
                    return Err(Error::conflict(problem).at(entry.place()));
                }
            }
            // Frappe leaves a key out once it is turned off, where an import would keep its value.
            for key in keys.clone() {
                entry.values.entry(key.name.as_str()).or_insert(Json::Null);
            }
            taken.push(entry);
        }
        Ok(taken)
    }

    pub(super) async fn custom_fields(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let mut taken = Vec::new();
        for mut entry in entries {
            let Some(meta) = self.customised(&entry, "dt") else { continue };
            let (field, holder) = (entry.text("fieldname"), entry.text("options"));
            let name = format!("{}-{field}", meta.name);
            let is_custom = self.tx.find(self.system, "Custom Field", &name).await?.is_some();
            let problem = if has_field(&meta, field) && !is_custom {
                format!("{} has its own {field}", meta.name)
            } else if entry.text("fieldtype") == FieldType::DynamicLink.name()
                && !has_field(&meta, holder)
            {
                format!("{} lacks {holder}, which {field} needs", meta.name)
            } else {
                entry.values.shift_remove("name");
                taken.push(entry);
                continue;
            };
            self.report.add(Gap::Customisations, &entry.file, &problem);
        }
        Ok(taken)
    }

    pub(super) fn property_setters(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.retain_mut(|entry| {
            let Some(meta) = self.customised(entry, "doc_type") else { return false };
            if let Some(problem) = self.problem_of_setter(entry, &meta) {
                self.report.add(Gap::Customisations, &entry.file, &problem);
                return false;
            }
            entry.values.shift_remove("name");
            true
        });
        entries
    }

    fn problem_of_setter(&self, setter: &Entry, meta: &Meta) -> Option<String> {
        let (level, property) = (setter.text("doctype_or_field"), setter.text("property"));
        let has_effect = self.tx.doctype(level).is_some_and(|it| it.field(property).is_some());
        if !has_effect {
            return Some(format!("{property} has no effect"));
        }
        if meta.relies_on(property) {
            return Some(format!("{} is built in and keeps its {property}", meta.name));
        }
        let value = setter.text("value");
        let needed = match (level, property) {
            ("DocField", _) => setter.text("field_name"),
            (_, "title_field" | "search_fields" | "sort_field") => value,
            (_, "autoname") if value == "naming_series:" => "naming_series",
            (_, "autoname") => value.strip_prefix("field:").unwrap_or_default(),
            _ => "",
        };
        let mut fields = needed.split(',').filter_map(|part| part.split_whitespace().next());
        let missing = fields.find(|field| !has_field(meta, field))?;
        Some(format!("{} lacks {missing}", meta.name))
    }

    pub(super) fn custom_permissions(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.retain_mut(|entry| {
            let Some(meta) = self.customised(entry, "parent") else { return false };
            if meta.is_built_in() && PLATFORM.contains(&meta.module.as_deref().unwrap_or_default())
            {
                self.report.add(Gap::PlatformPermissions, &entry.file, &meta.name);
                return false;
            }
            entry.values.shift_remove("name");
            true
        });
        entries
    }

    /// The DocType that `key` names, if it can be customised. Otherwise the report says why not.
    fn customised(&mut self, entry: &Entry, key: &str) -> Option<Arc<Meta>> {
        let name = entry.text(key);
        let problem = match self.tx.doctype(name) {
            Some(meta) if meta.is_customisable() => return Some(meta.clone()),
            Some(_) => format!("{name} cannot be customised"),
            None => format!("the site lacks {name}"),
        };
        self.report.add(Gap::Customisations, &entry.file, &problem);
        None
    }
}

fn has_field(meta: &Meta, name: &str) -> bool {
    meta.field(name).is_some() || meta.layout().any(|field| field.name == name)
}
