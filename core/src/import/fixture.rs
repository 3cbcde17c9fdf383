//! One document in Frappe's fixture format.

use crate::meta::slot;
use crate::text::quote;
use crate::{Error, Json, Meta, Object, Result};

/// The DocTypes whose documents define others, in the order in which they are loaded.
pub(super) const DEFINING: [&str; 5] =
    ["DocType", "Custom Field", "Property Setter", "Custom DocPerm", "Workflow"];

/// One document to import.
#[derive(Clone)]
pub struct Fixture {
    /// Says where it came from, in errors.
    place: String,
    pub(crate) doctype: String,
    pub(crate) values: Object,
}

pub(crate) fn defining_rank(doctype: &str) -> Option<usize> {
    DEFINING.iter().position(|name| name.eq_ignore_ascii_case(doctype.trim()))
}

impl Fixture {
    /// Reads one document, or an array of them. `source` is a file name or the like.
    pub fn read(source: &str, json: Json) -> Result<Vec<Self>> {
        let (documents, is_numbered) = match json {
            Json::Array(documents) => (documents, true),
            single => (vec![single], false),
        };
        let read = |(index, json): (usize, Json)| {
            let place = if is_numbered {
                format!("{source}, document {}", index + 1)
            } else {
                source.to_owned()
            };
            Self::new(place, json)
        };
        documents.into_iter().enumerate().map(read).collect()
    }

    pub(super) fn new(place: String, json: Json) -> Result<Self> {
        let doctype = json.get("doctype").and_then(Json::as_str).map(str::to_owned);
        match (json, doctype) {
            (Json::Object(values), Some(doctype)) => Ok(Self { place, doctype, values }),
            _ => Err(Error::input(r#"a document is an object with a "doctype"."#).at(place)),
        }
    }

    /// One whose errors keep their faults, for a caller who knows better where they belong.
    pub(crate) fn unplaced(doctype: &str, values: Object) -> Self {
        Self { place: String::new(), doctype: doctype.to_owned(), values }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        if self.place.is_empty() { error } else { error.at(self.describe()) }
    }

    pub(super) fn rank(&self) -> usize {
        defining_rank(&self.doctype).unwrap_or(DEFINING.len())
    }

    fn describe(&self) -> String {
        match self.values.get("name").and_then(Json::as_str) {
            Some(name) => format!("{} ({} {})", self.place, self.doctype, quote(name)),
            None => format!("{} ({})", self.place, self.doctype),
        }
    }

    /// The name that the fixture gives, if it does.
    pub(super) fn name(&self, meta: &Meta) -> Result<Option<String>> {
        match self.values.get("name") {
            _ if meta.is_single => Ok(Some(meta.name.clone())),
            Some(Json::Number(number)) => Ok(Some(number.to_string())),
            Some(json) => Ok(meta.fields[slot::NAME]
                .parse(json, chrono_tz::UTC)?
                .as_text()
                .map(str::to_owned)),
            None => Ok(None),
        }
    }

    /// The names that it gives to rows, each with the row's DocType.
    pub(super) fn row_names<'a>(
        &'a self,
        meta: &'a Meta,
    ) -> impl Iterator<Item = (&'a Meta, &'a str)> {
        meta.children().flat_map(|(table, child)| {
            let rows = self.values.get(&table.name).and_then(Json::as_array).into_iter().flatten();
            rows.filter_map(|row| Some((child.as_ref(), row.get("name")?.as_str()?)))
        })
    }

    /// The name that its own values would give it.
    pub(super) fn implied_name(&self, meta: &Meta) -> Option<String> {
        let text = |field: &str| match self.values.get(field)? {
            Json::Number(number) => Some(number.to_string()),
            json => json.as_str().map(str::to_owned),
        };
        match meta.naming_field() {
            Some(field) => text(field),
            None if meta.name == "Custom Field" => {
                Some(format!("{}-{}", text("dt")?, text("fieldname")?))
            }
            None => None,
        }
    }
}

/// The docstatus that the values of an imported document ask for.
pub(crate) fn wanted_docstatus(meta: &Meta, values: &Object) -> Result<Option<i64>> {
    let Some(json) = values.get("docstatus").filter(|json| !json.is_null()) else {
        return Ok(None);
    };
    match meta.fields[slot::DOCSTATUS].parse(json, chrono_tz::UTC)?.as_int() {
        Some(docstatus @ 0..=2) if docstatus == 0 || meta.is_submittable => Ok(Some(docstatus)),
        _ => Err(Error::invalid("it is 0 or, for a submittable DocType, 1 or 2.").on("docstatus")),
    }
}

/// Fails if an import would lower a docstatus.
pub(crate) fn check_forward(present: i64, wanted: i64) -> Result<()> {
    if wanted < present {
        let problem = format!("it is {present} on the site, and cannot go back to {wanted}.");
        return Err(Error::invalid(problem).on("docstatus"));
    }
    Ok(())
}
