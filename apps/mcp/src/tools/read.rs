//! Tools that read documents.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Error, Json, Query, Result};

use super::result::{capped, joined, show_page};
use crate::dispatch::read_part;
use crate::field_path;
use crate::policy::Grants;
use crate::tool::{Call, Effect, Filters, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetDoc {
    doctype: String,
    /// Its id. With `is_single`, the DocType's name.
    name: String,
    /// Only these fields and tables.
    #[serde(default)]
    fields: Vec<String>,
}

impl Tool for GetDoc {
    const NAME: &str = "get_doc";
    const TITLE: &str = "Get a document";
    const DESCRIPTION: &str =
        "Reads one document with its tables. The row tools need each row's `name`.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);
    const IS_BRIEF: bool = true;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let doc = call.tx.get(call.actor, &self.doctype, &self.name).await?;
        let shown = if self.fields.is_empty() {
            doc.show(call.format())
        } else {
            doc.show_only(&self.fields, call.format())?
        };
        let mut result = Json::from_iter([("doc", shown)]);
        if let Some(actions) =
            call.tx.workflow_actions(call.actor, &self.doctype, doc.name()).await?
        {
            result["workflow_actions"] = actions.into();
        }
        Ok(result)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetValue {
    doctype: String,
    /// A fieldname or, for a field of one row, "table[row name].fieldname".
    fieldname: String,
    name: Option<String>,
    /// As in get_list. The first match is read.
    #[serde(default)]
    filters: Filters,
    #[serde(default)]
    start: u32,
}

impl Tool for GetValue {
    const NAME: &str = "get_value";
    const TITLE: &str = "Get one value";
    const DESCRIPTION: &str = "Reads one field of one document, chosen by `name` or by `filters`. A very long text \
        comes in parts: pass `next_start` as `start`.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);
    const IS_BRIEF: bool = true;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let is_single = call.tx.doctype(&self.doctype).is_some_and(|meta| meta.is_single);
        if self.name.is_none() && self.filters.is_empty() && !is_single {
            return Err(Error::input("Give name or filters, to say which document to read."));
        }
        let (row, field) = field_path::split(&self.fieldname);
        if field == "*" {
            return Err(Error::input("fieldname names one field. To read them all, use get_doc."));
        }
        let by_name = self.name.map(|name| json!({"name": name})).unwrap_or_default();
        let query = Query {
            or_filters: by_name,
            limit: Some(1),
            ..Query::new(self.filters.0, &[if row.is_some() { "name" } else { field }])
        };
        let mut page = call.tx.list(call.actor, &self.doctype, &query).await?;
        if let Some(((table, row), parent)) = row.zip(page.rows.first()) {
            let parent = parent.get("name").as_text().unwrap_or_default();
            let query = Query::new(json!({"name": row}), &[field]);
            page = call.tx.list_rows(call.actor, &self.doctype, parent, table, &query).await?;
        }
        Ok(match page.rows.first().map(|row| row.get(field).show(call.format())) {
            Some(Json::String(text)) => {
                json!({"found": true, "value": String::from_iter(text.chars().skip(self.start as usize))})
            }
            value => json!({"found": value.is_some(), "value": value}),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetList {
    doctype: String,
    /// All must hold: {"status": "Open", "total": [">", 100]}, or [["total", ">", 100], ["total", "<", 900]].
    #[serde(default)]
    filters: Filters,
    /// One of these must hold as well.
    #[serde(default)]
    or_filters: Filters,
    /// Fieldnames, or ["*"] for all; "customer.territory" follows a Link. The default is name, title and docstatus.
    #[serde(default)]
    fields: Vec<String>,
    /// Such as "posting_date desc, customer asc".
    order_by: Option<String>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    #[serde(default)]
    start: u32,
}

impl Tool for GetList {
    const NAME: &str = "get_list";
    const TITLE: &str = "List documents";
    const DESCRIPTION: &str = "Finds documents and returns the chosen fields, without tables. For more, pass a non-null \
        `next_start` as `start`. Drafts (docstatus 0) and cancelled documents (2) are \
        included unless you filter on docstatus.\n\
        Operators: =, !=, <, <=, >, >=; in, not in (a list); like, not like (% and _ are wildcards); between (two \
        inclusive bounds); is (\"set\" or \"not set\"); timespan (\"today\", \"this month\", \"last quarter\", \"next 30 \
        days\" and so on); for a Link to a tree, descendants of, descendants of (inclusive) and ancestors of. Text \
        ignores case. Write dates as YYYY-MM-DD. To filter on a table's rows, name the field as \"items.item_code\".";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);
    const IS_BRIEF: bool = true;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, filters, or_filters, fields, order_by, limit, start } = self;
        let query = Query {
            filters: filters.0,
            or_filters: or_filters.0,
            fields,
            order_by,
            limit: capped(&call, limit),
            start,
        };
        let page = call.tx.list(call.actor, &doctype, &query).await?;
        Ok(show_page(&call, &page, "fields", start))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetCount {
    doctype: String,
    /// As in get_list.
    #[serde(default)]
    filters: Filters,
    #[serde(default)]
    or_filters: Filters,
}

impl Tool for GetCount {
    const NAME: &str = "get_count";
    const TITLE: &str = "Count documents";
    const DESCRIPTION: &str = "Counts all documents that get_list would find.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);
    const IS_BRIEF: bool = true;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let query = Query { or_filters: self.or_filters.0, ..Query::new(self.filters.0, &[]) };
        Ok(json!({"count": call.tx.count(call.actor, &self.doctype, &query).await?}))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetChildRows {
    parent_doctype: String,
    parent_name: String,
    child_field: String,
    #[serde(default)]
    fields: Vec<String>,
    /// On the rows' fields, as in get_list.
    #[serde(default)]
    filters: Filters,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    #[serde(default)]
    start: u32,
}

impl Tool for GetChildRows {
    const NAME: &str = "get_child_rows";
    const TITLE: &str = "List a table's rows";
    const DESCRIPTION: &str = "Reads one table of a document in row order, paged like get_list.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { parent_doctype, parent_name, child_field, fields, filters, limit, start } = self;
        let query = Query {
            filters: filters.0,
            fields,
            limit: capped(&call, limit),
            start,
            ..Query::default()
        };
        let page = call
            .tx
            .list_rows(call.actor, &parent_doctype, &parent_name, &child_field, &query)
            .await?;
        let parent = json!({"parent_doctype": parent_doctype, "parent_name": parent_name, "child_field": child_field});
        Ok(joined([parent, show_page(&call, &page, "fields", start)]))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadMore {
    call_id: String,
    #[schemars(range(min = 1))]
    part: u32,
}

impl Tool for ReadMore {
    const NAME: &str = "read_more";
    const TITLE: &str = "Read the rest of a result";
    const DESCRIPTION: &str = "Gives what was `cut` from a result. Each piece continues the text, list or object at its `path`.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = None;
    const KIND: Option<&'static str> = Some("Read");

    fn admit(grants: &Grants) -> Result<()> {
        grants.check_any_profile()
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        read_part(&call, &self.call_id, self.part).await
    }
}
