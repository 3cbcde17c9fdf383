//! Tools that answer a question from many documents.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Aggregation, Json, Period, Result};

use super::result::{capped, show_page};
use crate::tool::{Call, Effect, Filters, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Aggregate {
    doctype: String,
    /// "count" (the default), or sum, avg, min or max of a field: "sum:total" gives the column sum_total.
    #[serde(default)]
    metrics: Vec<String>,
    #[serde(default)]
    group_by: Vec<String>,
    period: Option<ByPeriod>,
    /// As in get_list.
    #[serde(default)]
    filters: Filters,
    /// Such as "sum_total desc".
    order_by: Option<String>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    #[serde(default)]
    start: u32,
}

#[derive(Deserialize, JsonSchema)]
struct ByPeriod {
    field: String,
    /// day, week, month, quarter or year. The column `period` has its first day.
    by: String,
}

impl Tool for Aggregate {
    const NAME: &str = "aggregate";
    const TITLE: &str = "Sum up documents";
    const DESCRIPTION: &str = "Totals by group and period, paged like get_list. Name a table's field as \"items.qty\"; \
        group_by can follow a Link: \"customer.territory\". Drafts count, and cancelled documents do not, unless you \
        filter on docstatus.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, metrics, group_by, period, filters, order_by, limit, start } = self;
        let period = period.map(|ByPeriod { field, by }| by.parse().map(|by| Period { field, by }));
        let aggregation = Aggregation {
            filters: filters.0,
            metrics,
            group_by,
            period: period.transpose()?,
            order_by,
            limit: capped(&call, limit),
            start,
            ..Aggregation::default()
        };
        let page = call.tx.aggregate(call.actor, &doctype, &aggregation).await?;
        Ok(show_page(&call, &page, "columns", start))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SearchDocs {
    text: String,
    #[serde(default)]
    doctypes: Vec<String>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
}

impl Tool for SearchDocs {
    const NAME: &str = "search_docs";
    const TITLE: &str = "Search documents";
    const DESCRIPTION: &str = "Finds documents by words, or the starts of words, in their name, title or search fields. \
        The best come first.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        const USUAL_LIMIT: u32 = 20;
        let limit = capped(&call, self.limit.or(Some(USUAL_LIMIT.into()))).unwrap_or(USUAL_LIMIT);
        let found = call.tx.search(call.actor, &self.text, &self.doctypes, limit).await?;
        let rows = found
            .hits
            .iter()
            .map(|hit| json!({"doctype": hit.doctype, "name": hit.name, "title": hit.title}));
        let mut result = json!({"rows": Json::from_iter(rows), "row_count": found.hits.len(), "truncated": found.has_more});
        if found.has_more {
            result["note"] = "More match. Add a word or `doctypes`, or page through them with get_list and a like filter.".into();
        }
        Ok(result)
    }
}
