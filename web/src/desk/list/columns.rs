//! Which columns a list has, and what a document puts in them.

use chrono::Utc;
use synapse_core::{Field, FieldType, Format, Json, Object, Result, Row};

use super::address::{Address, Sort};
use super::{Listed, label};
use crate::desk::display::{self, Status};
use crate::desk::{Visit, urls};

/// How many fields stand in where a DocType marks none as `in_list_view`.
const DEFAULT_FIELDS: usize = 4;
const LONGEST_CELL: usize = 80;

pub(super) struct Columns<'a> {
    title: &'a Field,
    status: Option<&'a Field>,
    others: Vec<&'a Field>,
    is_submittable: bool,
    pub(super) has_workflow: bool,
    doctype: &'a str,
}

pub(super) struct Heading {
    pub(super) label: String,
    pub(super) class: &'static str,
    pub(super) sort_url: String,
    /// The value of `aria-sort`.
    pub(super) sorted: Option<&'static str>,
}

pub(super) struct Line {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) url: String,
    pub(super) docstatus: i64,
    pub(super) modified: String,
    pub(super) cells: Vec<Cell>,
}

pub(super) struct Cell {
    pub(super) text: String,
    pub(super) class: &'static str,
    /// Set if the text is a status.
    pub(super) tone: Option<&'static str>,
    pub(super) filter_url: Option<String>,
    pub(super) hint: Option<String>,
}

impl<'a> Columns<'a> {
    pub(super) async fn choose(visit: &Visit, listed: &'a Listed) -> Result<Self> {
        let meta = &*listed.meta;
        let workflow = visit.tx.describe_workflow(&visit.actor, meta).await?;
        let state = workflow.as_ref().and_then(|it| listed.field(it["state_field"].as_str()?));
        let of_kind = |name, kind| listed.field(name).filter(|field| field.kind == kind);
        let status = (state.or(of_kind("status", FieldType::Select)))
            .or(listed.field("docstatus").filter(|_| meta.is_submittable))
            .or(of_kind("enabled", FieldType::Check))
            .or(of_kind("disabled", FieldType::Check));
        let name = listed.field("name").expect("everyone may read a name");
        let title = listed.title_field().unwrap_or(name);

        let is_free = |field: &&Field| {
            field.name != title.name && status.is_none_or(|status| status.name != field.name)
        };
        let candidates = || listed.fields_of(meta).filter(is_free);
        let mut others: Vec<_> = candidates().filter(|field| field.in_list_view).collect();
        if others.is_empty() {
            others = candidates().filter(|field| is_brief(field)).collect();
            others.sort_by_key(|field| !field.required);
            others.truncate(DEFAULT_FIELDS);
        }
        others
            .extend(["name", "modified"].iter().filter_map(|it| listed.field(it)).filter(is_free));
        let (is_submittable, has_workflow) = (meta.is_submittable, workflow.is_some());
        Ok(Self { title, status, others, is_submittable, has_workflow, doctype: &meta.name })
    }

    pub(super) fn keep_brief(&mut self, listed: &'a Listed) {
        if !is_brief(self.title) {
            self.title = listed.field("name").unwrap_or(self.title);
        }
        self.others.retain(|field| is_brief(field) && field.name != self.title.name);
    }

    fn all(&self) -> impl Iterator<Item = &'a Field> {
        [self.title].into_iter().chain(self.status).chain(self.others.iter().copied())
    }

    pub(super) fn field_names(&self) -> Vec<&'a str> {
        self.all()
            .map(|field| field.name.as_str())
            .chain(["name", "docstatus", "modified"])
            .collect()
    }

    pub(super) fn headings(&self, address: &Address) -> Vec<Heading> {
        let heading = |field: &Field| {
            let now = address.sort.as_ref().filter(|sort| sort.field == field.name);
            let now = now.map(|sort| sort.is_descending);
            // Of dates and amounts, people look for the latest and the largest.
            let is_descending = now.map_or(!field.kind.is_text(), |was| !was);
            let sort = Sort { field: field.name.clone(), is_descending };
            let is_status = self.status.is_some_and(|status| status.name == field.name);
            Heading {
                label: if is_status { "Status" } else { label(field) }.to_owned(),
                class: if is_status || field.name == self.title.name { "" } else { class(field) },
                sort_url: address.with(|it| it.sort = Some(sort)).url(),
                sorted: now.map(|descends| if descends { "descending" } else { "ascending" }),
            }
        };
        self.all().map(heading).collect()
    }

    pub(super) fn line(&self, address: &Address, row: &Row, format: Format) -> Line {
        let age = row.get("modified").as_datetime().map(|modified| Utc::now() - modified);
        let row = &row.show(format);
        let name = display::plain(&row["name"]);
        let title = text(self.title, &row[&self.title.name]);
        let docstatus = row["docstatus"].as_i64().unwrap_or_default();
        let status = self.status.map(|field| self.status_cell(address, field, row, docstatus));
        let others = self.others.iter().map(|field| {
            let cell = cell(address, field, &row[&field.name]);
            match age.filter(|_| field.name == "modified") {
                Some(age) => Cell { text: display::age(age), hint: Some(cell.text), ..cell },
                None => cell,
            }
        });
        Line {
            title: if title.is_empty() { name.clone() } else { title },
            url: urls::document(self.doctype, &name),
            name,
            docstatus,
            modified: display::plain(&row["modified"]),
            cells: status.into_iter().chain(others).collect(),
        }
    }

    fn status_cell(&self, address: &Address, field: &Field, row: &Object, docstatus: i64) -> Cell {
        let value = display::plain(&row[&field.name]);
        // Nothing need have updated a `status` when its document was cancelled.
        let is_outdated = docstatus == 2 && !self.has_workflow;
        let (status, name, value) = match field.name.as_str() {
            name if name == "docstatus"
                || self.is_submittable && (value.is_empty() || is_outdated) =>
            {
                (Status::of_docstatus(docstatus), "docstatus", docstatus.to_string())
            }
            name if field.kind == FieldType::Check => {
                let is_enabled = (name == "enabled") == (value == "1");
                (Status::named(if is_enabled { "Enabled" } else { "Disabled" }), name, value)
            }
            name => (Status::named(&value), name, value),
        };
        let filter_url = (!value.is_empty()).then(|| address.url_where(name, &value));
        Cell { text: status.label, class: "", tone: Some(status.tone), filter_url, hint: None }
    }
}

fn cell(address: &Address, field: &Field, value: &Json) -> Cell {
    use FieldType::{Check, Data, Date, DynamicLink, Link, Select};
    let is_shared = matches!(field.kind, Check | Data | Date | DynamicLink | Link | Select)
        && !(field.is_standard || field.unique || value.is_null());
    Cell {
        text: text(field, value),
        class: class(field),
        tone: None,
        hint: None,
        filter_url: is_shared.then(|| address.url_where(&field.name, &display::plain(value))),
    }
}

fn text(field: &Field, value: &Json) -> String {
    display::shorten(&display::value(field, value), LONGEST_CELL)
}

fn class(field: &Field) -> &'static str {
    match field {
        _ if field.is_standard => "quiet",
        _ if display::is_number(field.kind) => "number",
        _ => "",
    }
}

fn is_brief(field: &Field) -> bool {
    use FieldType::{Data, DynamicLink, Link, Phone, Select};
    let is_short_text = matches!(field.kind, Data | DynamicLink | Link | Phone | Select);
    (is_short_text || !field.kind.is_text())
        && !matches!(field.name.as_str(), "amended_from" | "naming_series")
}
