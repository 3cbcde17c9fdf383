//! Listing and running reports.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{
    Action, Column, Field, FieldType, Format, Json, Object, Report, ReportOutput, ReportRow,
    Result, Value,
};

use super::result::{capped, joined, paged};
use crate::tool::{Call, Effect, Tool, Values};

#[derive(Deserialize, JsonSchema)]
pub(super) struct RunReport {
    report: Option<String>,
    #[serde(default)]
    filters: Values,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    #[serde(default)]
    start: u32,
}

impl Tool for RunReport {
    const NAME: &str = "run_report";
    const TITLE: &str = "Run a report";
    const DESCRIPTION: &str = "Without `report`, lists the reports and their filters. With it, gives rows paged like \
        get_list, and totals over all pages.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Some(name) = self.report else {
            let reports = call.tx.reports(call.actor).await?;
            let reports: Vec<_> = reports.iter().map(|report| describe(report)).collect();
            return Ok(json!({"count": reports.len(), "reports": reports}));
        };
        let report = call.tx.report(call.actor, &name).await?;
        let wanted = self.start.saturating_add(capped(&call, self.limit).unwrap_or(u32::MAX));
        let output = call.tx.run_report(call.actor, &report, &self.filters.0, wanted).await?;
        let rows = output.rows.iter().skip(self.start as usize);
        let rows = rows.map(|row| show(&output, row, call.format()).into()).collect();
        let page = paged(rows, output.omitted_rows > 0, self.start);
        Ok(joined([head(&report, &output, call.format()), page]))
    }
}

fn describe(report: &Report) -> Json {
    let filter = |field: &Field| {
        let is_select = field.kind == FieldType::Select;
        without_nulls(json!({
            "fieldname": field.name,
            "fieldtype": field.kind.name(),
            "options": if is_select { field.choices().collect() } else { json!(field.options) },
            "required": field.required.then_some(true),
            "default": field.default,
            "description": field.description,
        }))
    };
    let filters: Json = report.filters.iter().map(filter).collect();
    json!({"report": report.name, "description": report.description, "filters": filters})
}

/// All that does not depend on the page.
fn head(report: &Report, output: &ReportOutput, format: Format) -> Json {
    let column = |it: &Column| {
        let (name, kind) = (&it.name, it.kind.name());
        without_nulls(
            json!({"fieldname": name, "label": it.label, "fieldtype": kind, "options": it.options}),
        )
    };
    let filters = output.filters.iter().map(|(name, value)| (name, value.show(format)));
    let summary = output.summary.iter().map(|it| (&it.label, it.value.show(format)));
    let totals = without_nulls(by_column(output, &output.totals, format).into());
    without_nulls(json!({
        "report": report.name,
        "filters": filters.collect::<Json>(),
        "notes": (!output.notes.is_empty()).then_some(&output.notes),
        "summary": (!output.summary.is_empty()).then(|| summary.collect::<Json>()),
        "totals": (!output.totals.is_empty()).then_some(totals),
        "columns": output.columns.iter().map(column).collect::<Json>(),
        "total_rows": output.row_count(),
    }))
}

fn show(output: &ReportOutput, row: &ReportRow, format: Format) -> Object {
    let mut shown = by_column(output, &row.values, format);
    if row.indent > 0 {
        shown.entry("indent").or_insert(row.indent.into());
    }
    if row.is_subtotal {
        shown.entry("is_subtotal").or_insert(true.into());
    }
    shown
}

fn by_column(output: &ReportOutput, values: &[Value], format: Format) -> Object {
    output
        .columns
        .iter()
        .zip(values)
        .map(|(it, value)| (it.name.clone(), value.show(format)))
        .collect()
}

fn without_nulls(mut json: Json) -> Json {
    if let Json::Object(object) = &mut json {
        object.retain(|_, value| !value.is_null());
    }
    json
}
