//! Activity: the log of agents' calls, for whoever may read it. Nothing here writes to it.

mod call;
mod chain;
mod export;
mod filters;
mod summary;
mod undo;

use actix_web::HttpResponse;
use actix_web::web::{Data, ServiceConfig, resource};
use askama::Template;
use synapse_core::{Decimal, ErrorKind, Result, Row, Value};
use synapse_mcp::{Agents, MissingGrant, Span};

use self::chain::ChainView;
use self::filters::{Filters, PERIODS, read_place, write_place};
use self::summary::Summary;
use crate::desk::display::{self, Status};
use crate::desk::{DeskResult, Frame, Visit, refusal, time, urls};

const LOG: &str = "Synapse Log";
const PATH: &str = "/app/-/activity";
const PAGE: u32 = 50;

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource("/-/activity").get(show))
        .service(resource("/-/activity.csv").get(export::csv))
        .service(resource("/-/activity/undo").get(undo::show).post(undo::confirm))
        .service(resource("/-/activity/verify").post(chain::verify))
        .service(resource("/synapse-log").get(async |visit: Visit| visit.redirect(PATH)))
        .service(resource("/synapse-log/{name}").get(call::show));
}

#[derive(Template)]
#[template(path = "desk/admin/activity.html")]
struct ActivityView {
    frame: Frame,
    is_admin: bool,
    chain: Option<ChainView>,
    has_undoable: bool,
    filters: Filters,
    export_url: String,
    problem: Option<String>,
    /// The first and last day, for the date fields.
    days: [String; 2],
    summary: Option<Summary>,
    lines: Vec<Line>,
    newest_url: Option<String>,
    older_url: Option<String>,
}

struct Line {
    id: String,
    is_undoable: bool,
    url: String,
    time: String,
    user: String,
    tool: String,
    subject: String,
    status: Status,
    /// Why it did not succeed, or did not last.
    note: String,
    duration: String,
}

async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    visit.tx.select(&visit.actor, LOG, &[])?;
    let filters = Filters::of(&visit);
    let mut view = ActivityView {
        frame: visit.frame("Activity"),
        is_admin: visit.is_admin(),
        chain: ChainView::of(&visit, &agents).await?,
        has_undoable: false,
        export_url: filters.url(&format!("{PATH}.csv"), &[]),
        days: ["from", "to"].map(|key| filters.get(key).to_owned()),
        filters,
        problem: None,
        summary: None,
        lines: Vec::new(),
        newest_url: None,
        older_url: None,
    };
    let mut response = HttpResponse::Ok();
    if let Err(error) = view.fill(&visit, &agents).await {
        let problem;
        (response, problem) = refusal(error)?;
        view.problem = Some(problem);
    }
    Ok(visit.render_as(response, &view))
}

impl ActivityView {
    async fn fill(&mut self, visit: &Visit, agents: &Agents) -> Result<()> {
        let activity = self.filters.activity(visit.tx.today())?;
        if let Span::Days(first, last) = activity.span {
            self.days = [first, last].map(|day| day.to_string());
        }
        let before = visit.parameter("before").and_then(|place| read_place(&place));
        let fields = readable(visit, &Line::FIELDS);
        let calls = activity.calls(&visit.tx, &visit.actor, &fields, before.as_ref(), PAGE).await?;
        self.lines = calls.rows.iter().map(|row| Line::of(visit, row)).collect();
        if self.is_admin {
            self.offer_undo(visit, agents).await?;
        }
        self.newest_url = before.map(|_| self.filters.url(PATH, &[]) + "#calls");
        let older = |place| self.filters.url(PATH, &[("before", &write_place(&place))]) + "#calls";
        self.older_url = calls.next.map(older);
        if !self.lines.is_empty() {
            // Totals that are behind must write to catch up. The calls are worth showing without.
            let totals = match agents.totals(&visit.actor, &activity).await {
                Err(error) if error.kind() == ErrorKind::Busy => None,
                totals => totals?,
            };
            self.summary = totals.map(|totals| Summary::of(visit, &self.filters, &totals));
        }
        Ok(())
    }

    async fn offer_undo(&mut self, visit: &Visit, agents: &Agents) -> Result<()> {
        let ids: Vec<_> = self.lines.iter().map(|line| line.id.as_str()).collect();
        let states = agents.undo_states(&visit.actor, &ids).await?;
        for line in &mut self.lines {
            let Some(state) = states.get(&line.id) else { continue };
            line.is_undoable = state.is_undoable;
            self.has_undoable |= state.is_undoable;
            if state.undone_by.is_some() {
                line.note = if state.is_undone { "Undone" } else { "Partly undone" }.into();
            }
        }
        Ok(())
    }
}

impl Line {
    const FIELDS: [&str; 11] = [
        "dry_run",
        "name",
        "creation",
        "user",
        "tool",
        "status",
        "code",
        "reason",
        "reference_doctype",
        "reference_name",
        "execution_time",
    ];

    fn of(visit: &Visit, row: &Row) -> Self {
        let text = |field| row.get(field).as_text().unwrap_or_default();
        let time = row.get("creation").as_datetime().map(|at| time::second(visit, at));
        Self {
            id: text("name").to_owned(),
            is_undoable: false,
            url: urls::document(LOG, text("name")),
            time: time.unwrap_or_default(),
            user: text("user").to_owned(),
            tool: text("tool").to_owned(),
            subject: match (text("reference_doctype"), text("reference_name")) {
                (only, "") | ("", only) => only.to_owned(),
                (doctype, name) => format!("{doctype}: {name}"),
            },
            status: outcome(text("status"), text("code")),
            note: match MissingGrant::from_reason(text("reason")) {
                Some(missing) => format!("No profile grants {}", missing.action.name()),
                None if row.get("dry_run").is_set() && text("code").is_empty() => "Dry run".into(),
                None => display::in_words(text("code")),
            },
            duration: duration(row.get("execution_time")),
        }
    }
}

/// Those of the log's `fields` that no permission level hides from the user.
fn readable(visit: &Visit, fields: &[&'static str]) -> Vec<&'static str> {
    let is_readable = |field: &&str| visit.tx.select(&visit.actor, LOG, &[field]).is_ok();
    fields.iter().copied().filter(is_readable).collect()
}

/// A held call is logged as refused, but is waiting for someone.
fn outcome(stored: &str, code: &str) -> Status {
    match code {
        "approval_required" => Status { label: "Held".into(), tone: "info" },
        _ => status(stored),
    }
}

fn status(stored: &str) -> Status {
    let (label, tone) = match stored {
        "Success" => ("Succeeded", "good"),
        "Rejected" => ("Refused", "warn"),
        "Error" => ("Failed", "bad"),
        _ => ("Unknown", ""),
    };
    Status { label: label.into(), tone }
}

fn duration(seconds: &Value) -> String {
    let millis = seconds.as_decimal().map(|it| (it * Decimal::ONE_THOUSAND).ceil());
    millis.map(|millis| format!("{} ms", display::count(millis))).unwrap_or_default()
}
