//! Undoing agents' calls: choose them, see what would happen, and confirm.

use actix_web::web::Data;
use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use chrono::{Datelike, Duration, NaiveDateTime, Utc};
use synapse_core::{Error, Result};
use synapse_mcp::{Agents, CallChoice, ReviewedCall, Undone};

use super::call::shown;
use super::{LOG, PATH};
use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, display, refusal, time, urls};
use crate::request::client_address;

pub(super) const UNDO: &str = "/app/-/activity/undo";

/// As a `datetime-local` field has it.
const MINUTE: &str = "%Y-%m-%dT%H:%M";
/// A call can have written thousands, and each can have changed thousands of values.
const MOST_DOCUMENTS: usize = 20;
const MOST_CHANGES: usize = 20;
const LONGEST_VALUE: usize = 300;

#[derive(Template)]
#[template(path = "desk/admin/undo.html")]
struct UndoView {
    frame: Frame,
    /// Each as value and label.
    connections: Vec<(String, String)>,
    range: Range,
    problem: Option<String>,
    is_chosen: bool,
    reversible: Vec<Call>,
    irreversible: Vec<Call>,
    has_more: bool,
}

/// The form's fields. A connection is a user and, after a space, a client.
struct Range {
    connection: String,
    from: String,
    until: String,
}

#[derive(Default)]
struct Call {
    id: String,
    url: String,
    about: String,
    reason: String,
    documents: Vec<Written>,
    more_documents: usize,
}

struct Written {
    subject: String,
    outcome: String,
    /// Each as field, value now and value afterwards.
    changes: Vec<[String; 3]>,
    more_changes: usize,
}

pub(super) async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    visit.require_admin()?;
    render(&visit, &agents, visit.parameters("call").collect(), HttpResponse::Ok(), None).await
}

pub(super) async fn confirm(form: Posted, agents: Data<Agents>) -> DeskResult {
    let visit = &form.visit;
    visit.require_admin()?;
    let calls: Vec<_> = form.all("call").map(str::to_owned).collect();
    let address = client_address(&visit.site, &visit.request);
    match agents.undo_calls(&visit.actor, address, calls.clone()).await {
        Ok(trace) => {
            let done = Flash::done(format!("Calls undone: {}.", calls.len()));
            Ok(visit.redirect_with(&urls::document(LOG, &trace), done))
        }
        Err(error) => {
            let (response, problem) = refusal(error)?;
            let problem = format!("Nothing was undone. {problem}");
            render(visit, &agents, calls, response, Some(problem)).await
        }
    }
}

async fn render(
    visit: &Visit,
    agents: &Agents,
    calls: Vec<String>,
    mut response: HttpResponseBuilder,
    problem: Option<String>,
) -> DeskResult {
    let mut view = UndoView {
        frame: visit.frame("Undo").under("Activity", PATH),
        connections: connections(visit, agents).await?,
        range: Range::of(visit),
        problem,
        is_chosen: false,
        reversible: Vec::new(),
        irreversible: Vec::new(),
        has_more: false,
    };
    if let Err(error) = view.fill(visit, agents, calls).await {
        let problem;
        (response, problem) = refusal(error)?;
        view.problem.get_or_insert(problem);
    }
    Ok(visit.render_as(response, &view))
}

async fn connections(visit: &Visit, agents: &Agents) -> Result<Vec<(String, String)>> {
    let tokens = agents.tokens().await?;
    let mut options = Vec::new();
    let mut last_user = String::new();
    for (user, client) in agents.undoable_connections(&visit.actor).await? {
        if user != last_user {
            options.push((user.clone(), format!("{user}, through any connection")));
        }
        let label = tokens.iter().find(|it| it.key == client).and_then(|it| it.label.as_ref());
        let named = label.map_or(client.clone(), |label| format!("{label} ({client})"));
        options.push((format!("{user} {client}"), format!("{user}, through {named}")));
        last_user = user;
    }
    Ok(options)
}

impl UndoView {
    async fn fill(&mut self, visit: &Visit, agents: &Agents, calls: Vec<String>) -> Result<()> {
        let choice = match (calls.is_empty(), self.range.connection.is_empty()) {
            (true, true) => return Ok(()),
            (true, false) => self.range.choice()?,
            (false, _) => CallChoice::Calls(calls),
        };
        let review = agents.review_undo(&visit.actor, &choice).await?;
        for call in review.calls {
            let list =
                if call.outcome.is_ok() { &mut self.reversible } else { &mut self.irreversible };
            list.push(Call::of(visit, call));
        }
        self.irreversible.extend(review.unrecorded.into_iter().map(|id| Call {
            url: urls::document(LOG, &id),
            about: format!("Call {id}"),
            reason: "It wrote nothing, is part of another call, or is too old.".into(),
            ..Call::default()
        }));
        (self.is_chosen, self.has_more) = (true, review.has_more);
        Ok(())
    }
}

impl Range {
    fn of(visit: &Visit) -> Self {
        let an_hour_ago =
            || time::local(visit, Utc::now() - Duration::hours(1)).format(MINUTE).to_string();
        Self {
            connection: visit.parameter("connection").unwrap_or_default(),
            from: visit.parameter("from").unwrap_or_else(an_hour_ago),
            until: visit.parameter("until").unwrap_or_default(),
        }
    }

    fn choice(&self) -> Result<CallChoice> {
        let minute = |text: &str| {
            let time = NaiveDateTime::parse_from_str(text, MINUTE).ok();
            time.filter(|time| (1971..9999).contains(&time.year()))
                .ok_or_else(|| Error::input("Write a time as 2031-05-17T14:30."))
        };
        let from = minute(&self.from)?;
        let last = (!self.until.is_empty()).then(|| minute(&self.until)).transpose()?;
        if last.is_some_and(|last| last < from) {
            return Err(Error::input("From must come before Until."));
        }
        let (user, client) = match self.connection.split_once(' ') {
            Some((user, client)) => (user, Some(client.to_owned())),
            None => (self.connection.as_str(), None),
        };
        let until = last.map(|last| last + Duration::minutes(1));
        Ok(CallChoice::Range { user: user.to_owned(), client, from, until })
    }
}

impl Call {
    fn of(visit: &Visit, call: ReviewedCall) -> Self {
        let time = time::second(visit, call.time);
        let by = call.user.map_or("in the desk".into(), |user| format!("by {user}"));
        let (undone, reason) = match call.outcome {
            Ok(undone) => (undone, String::new()),
            Err(error) => (Vec::new(), error.to_string()),
        };
        Self {
            url: urls::document(LOG, &call.id),
            id: call.id,
            about: format!("{} {by}, {time}", call.tool),
            reason,
            more_documents: undone.len().saturating_sub(MOST_DOCUMENTS),
            documents: undone.into_iter().take(MOST_DOCUMENTS).map(Written::of).collect(),
        }
    }
}

impl Written {
    fn of(undone: Undone) -> Self {
        let changes = undone.changes.unwrap_or_default();
        let side = |value| display::shorten(&shown(value), LONGEST_VALUE);
        let listed = changes.iter().take(MOST_CHANGES);
        Self {
            subject: format!("{} {}", undone.doctype, undone.name),
            outcome: display::capitalised(undone.outcome),
            changes: listed
                .map(|(field, it)| [field.clone(), side(&it["from"]), side(&it["to"])])
                .collect(),
            more_changes: changes.len().saturating_sub(MOST_CHANGES),
        }
    }
}
