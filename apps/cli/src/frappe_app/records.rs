//! Choosing the fixtures that this site can hold, and fitting each to its DocType here.

use std::collections::BTreeSet;

use synapse_core::{FieldType, Json, Meta, Object, Result, fold};

use super::gap::Gap;
use super::load::Loader;
use super::order::{self, Link, Ordered, Record};
use super::{Entry, is_set, text};

const ROLE: &str = "Role";

/// Frappe exports these with any document.
const EXPORTED: [&str; 4] = ["doctype", "parent", "parenttype", "parentfield"];

/// What fitting one document has found.
#[derive(Default)]
struct Findings {
    links: Vec<Link>,
    dropped: BTreeSet<(Gap, String)>,
    missing_doctype: Option<String>,
}

impl Loader<'_> {
    pub(super) async fn records(&mut self, entries: Vec<Entry>) -> Result<Ordered> {
        let (mut records, mut blocked) = (Vec::new(), Vec::new());
        for mut entry in entries {
            let usual_gap = Gap::of_doctype(&entry.doctype);
            let meta = match self.tx.doctype(&entry.doctype) {
                Some(meta)
                    if meta.is_child || meta.is_virtual || meta.is_written_by_the_system() =>
                {
                    Err(Gap::DerivedRecords)
                }
                // Ours have the same name, and another language.
                Some(meta) if usual_gap != Some(Gap::ServerScripts) => Ok(meta),
                _ => Err(usual_gap.unwrap_or(Gap::HomelessRecords)),
            };
            let meta = match meta {
                Ok(meta) => meta,
                Err(gap) => {
                    self.report.count(gap, &entry.file, &entry.doctype);
                    continue;
                }
            };
            entry.doctype.clone_from(&meta.name);
            let mut found = Findings::default();
            self.fit(meta, &mut entry.values, &mut found);
            if let Some(doctype) = found.missing_doctype {
                self.report.count(Gap::BlockedRecords, &entry.file, &format!("to {doctype}"));
                blocked.push(entry);
                continue;
            }
            for (gap, field) in found.dropped {
                self.report.add(gap, &entry.file, &field);
            }
            records.push(Record { entry, links: found.links });
        }
        for entry in order::remove_dependants(&mut records, &blocked) {
            self.report.count(Gap::BlockedRecords, &entry.file, "to a document that was not taken");
        }
        let roles = self.missing_roles(&records).await?;
        self.write(roles).await?;
        Ok(order::sort(records))
    }

    /// Drops the values that have no field here, and finds the Links among the rest.
    fn fit(&self, meta: &Meta, values: &mut Object, found: &mut Findings) {
        values.retain(|key, json| {
            let gap = match (meta.field(key), meta.table(key)) {
                (Some(field), _) if field.kind == FieldType::Password => {
                    if !json.as_str().unwrap_or_default().chars().all(|c| c == '*') {
                        return true;
                    }
                    Gap::Passwords
                }
                (None, None) if key.starts_with('_') || EXPORTED.contains(&key.as_str()) => {
                    return false;
                }
                (None, None) => Gap::Values,
                (_, Some(table)) => return table.child.is_some() || is_set(json),
                _ => return true,
            };
            found.dropped.extend(is_set(json).then(|| (gap, key.clone())));
            false
        });
        self.find_links(meta, values, found);
        for table in meta.tables() {
            let Some(Json::Array(rows)) = values.get_mut(&table.field.name) else { continue };
            let Some(child) = &table.child else {
                found.missing_doctype.clone_from(&table.field.options);
                continue;
            };
            for row in rows.iter_mut().filter_map(Json::as_object_mut) {
                self.fit(child, row, found);
            }
        }
    }

    fn find_links(&self, meta: &Meta, values: &Object, found: &mut Findings) {
        let is_submitted = values.get("docstatus").is_some_and(is_set);
        for field in meta.fields() {
            let options = field.options.as_deref().unwrap_or_default();
            let doctype = match field.kind {
                FieldType::Link => options,
                FieldType::DynamicLink => text(values, options),
                _ => continue,
            };
            let name = order::name_in(values, &field.name);
            if name.is_empty() || doctype.is_empty() {
                continue;
            }
            let needed = if doctype == "DocType" { name.as_str() } else { doctype };
            if self.tx.doctype(needed).is_none_or(|target| target.is_virtual) {
                found.missing_doctype = Some(needed.to_owned());
            }
            let can_wait =
                !meta.is_child && !field.required && (!is_submitted || field.allow_on_submit);
            let optional_field = can_wait.then(|| field.name.clone());
            found.links.push(Link { doctype: doctype.to_owned(), name, optional_field });
        }
    }

    /// Users hold roles that came with Frappe or with other apps.
    async fn missing_roles(&self, records: &[Record]) -> Result<Vec<Entry>> {
        let shipped = records.iter().map(|it| &it.entry).filter(|it| it.doctype == ROLE);
        let mut seen: BTreeSet<_> = shipped.map(|role| fold(role.text("name"))).collect();
        let mut roles = Vec::new();
        for Record { entry, links } in records {
            for Link { name, .. } in links.iter().filter(|link| link.doctype == ROLE) {
                if seen.insert(fold(name)) && self.tx.find(self.system, ROLE, name).await?.is_none()
                {
                    let values =
                        ["name", "role_name"].map(|key| (key.into(), name.as_str().into()));
                    let (file, values) = (entry.file.clone(), Object::from_iter(values));
                    roles.push(Entry { file, number: entry.number, doctype: ROLE.into(), values });
                }
            }
        }
        Ok(roles)
    }
}
