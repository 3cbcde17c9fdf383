//! A report's page and its export. Both take the filters from the address.

mod chart;
mod filters;
mod table;

use actix_web::HttpResponse;
use actix_web::web::{Path, ServiceConfig, resource};
use askama::Template;
use synapse_core::{Report, ReportOutput, csv_head, csv_lines};

use self::chart::Drawing;
use self::filters::{Address, Input, Widget};
use self::table::Table;
use super::{DeskResult, Frame, Visit, display, refusal, spreadsheet, urls};

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource("/-/report/{slug}").get(show))
        .service(resource("/-/report/{slug}/csv").get(export));
}

#[derive(Template)]
#[template(path = "desk/report/page.html")]
struct ReportView<'a> {
    frame: Frame,
    report: &'a Report,
    url: String,
    address: Address,
    inputs: Vec<Input>,
    /// Or why there are none.
    outcome: Result<Results, String>,
}

struct Results {
    /// Each as label and value.
    figures: Vec<(String, String)>,
    notes: Vec<String>,
    chart: Option<Drawing>,
    table: Table,
}

async fn show(mut visit: Visit, slug: Path<String>) -> DeskResult {
    let report = visit.tx.report(&visit.actor, &urls::named_by(&slug)).await?;
    let address = Address::of(&visit, &report);
    let wanted = address.start.saturating_add(address.page_size());
    let output = visit.tx.run_report(&visit.actor, &report, &address.filters, wanted).await;
    let inputs = address.inputs(&visit, &report, output.as_ref().ok());
    // A refusal comes back with the form, in which the user can put it right.
    let (response, outcome) = match output {
        Ok(output) => (HttpResponse::Ok(), Ok(Results::of(&visit, &address, output))),
        Err(error) => refusal(error).map(|(response, problem)| (response, Err(problem)))?,
    };
    let (frame, url) = (visit.frame(&report.name), urls::report(&report.name));
    let view = ReportView { frame, report: &report, url, address, inputs, outcome };
    Ok(visit.render_as(response, &view))
}

impl Results {
    fn of(visit: &Visit, address: &Address, output: ReportOutput) -> Self {
        let figures = (output.summary.iter())
            .map(|it| (it.label.clone(), display::stored(it.kind, &it.value, visit.format())));
        Self {
            figures: figures.collect(),
            chart: output.chart.as_ref().and_then(Drawing::of),
            table: Table::of(visit, address, &output),
            notes: output.notes,
        }
    }
}

async fn export(mut visit: Visit, slug: Path<String>) -> DeskResult {
    let report = visit.tx.report(&visit.actor, &urls::named_by(&slug)).await?;
    let filters = Address::of(&visit, &report).filters;
    let mut output = visit.tx.run_report(&visit.actor, &report, &filters, u32::MAX).await?;
    if table::lacks_label(&output.totals) {
        output.totals[0] = table::TOTAL.into();
    }
    let totals = Some(&output.totals).filter(|totals| !totals.is_empty());
    let rows = output.rows.iter().map(|row| &row.values).chain(totals);
    let mut file = csv_head(output.columns.iter().map(|column| column.label.as_str()))?;
    file.extend(csv_lines(rows, visit.format())?);
    let name = format!("{}-{}", urls::slug(&report.name), visit.tx.today());
    Ok(spreadsheet::csv(&name, file))
}
