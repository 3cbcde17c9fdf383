//! The inbox of agents' calls that wait for a person, and the page on which one is decided.

mod diff;

use actix_web::web::{Data, ServiceConfig, resource};
use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use chrono::Utc;
use synapse_core::{Error, Right};
use synapse_mcp::{Agents, ChangeRequest, Decision, RequestStatus, Review};

use self::diff::DocumentDiff;
use super::display::{self, Status};
use super::{DeskResult, Flash, Frame, Posted, Visit, refusal, time, urls};

pub(super) const PATH: &str = "/app/-/approvals";
const PAGE: usize = 30;

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource("/-/approvals").get(inbox))
        .service(resource("/-/approvals/{name}").get(show).post(decide));
}

#[derive(Template)]
#[template(path = "desk/approvals/inbox.html")]
struct InboxView {
    frame: Frame,
    waiting: Vec<Line>,
    others: Vec<Line>,
    older_url: Option<String>,
}

struct Line {
    url: String,
    status: Status,
    asked: String,
    request: ChangeRequest,
}

#[derive(Template)]
#[template(path = "desk/approvals/request.html")]
struct RequestView<'a> {
    frame: Frame,
    url: String,
    status: Status,
    review: &'a Review,
    documents: Vec<DocumentDiff>,
    postings: usize,
    asked: String,
    expires: String,
    /// Each as label and address.
    calls: Vec<(&'static str, String)>,
    /// What the person typed, and why it was refused.
    note: &'a str,
    problem: Option<String>,
}

fn url(request: &ChangeRequest) -> String {
    format!("{PATH}/{}", request.name)
}

fn status(request: &ChangeRequest) -> Status {
    let tone = match request.status {
        RequestStatus::Pending => "warn",
        RequestStatus::Applied => "good",
        RequestStatus::Rejected => "bad",
        _ => "",
    };
    Status { label: request.status.name().to_owned(), tone }
}

async fn inbox(visit: Visit, agents: Data<Agents>) -> DeskResult {
    let after = visit.parameter("after");
    let mut others = agents.other_requests(&visit.actor, after.as_deref(), PAGE + 1).await?;
    let has_more = others.len() > PAGE;
    others.truncate(PAGE);
    let last = others.last().filter(|_| has_more);
    let line = |request: ChangeRequest| Line {
        url: url(&request),
        status: status(&request),
        asked: display::age(Utc::now() - request.created_at),
        request,
    };
    Ok(visit.render(&InboxView {
        frame: visit.frame("Approvals"),
        older_url: last.map(|last| urls::with_query(PATH, &[("after", &last.name)])),
        waiting: agents.requests_awaiting(&visit.actor).await?.into_iter().map(line).collect(),
        others: others.into_iter().map(line).collect(),
    }))
}

async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    render(&visit, &agents, HttpResponse::Ok(), "", None).await
}

async fn decide(form: Posted, agents: Data<Agents>) -> DeskResult {
    let (visit, note) = (&form.visit, form.get("note").unwrap_or_default());
    let decision = match form.get("decision") {
        Some("approve") => Decision::Approve,
        Some("reject") => Decision::Reject,
        _ => return Err(Error::input("The decision must be approve or reject.").into()),
    };
    let request = match agents.decide(&visit.actor, &visit.name(), decision, note).await {
        Ok(request) => request,
        Err(error) => {
            let (response, problem) = refusal(error)?;
            return render(visit, &agents, response, note, Some(problem)).await;
        }
    };
    let flash = match request.status {
        RequestStatus::Applied => Flash::done("Approved. The change has been made."),
        RequestStatus::Pending => Flash::done("Approved. It now waits for another approval."),
        RequestStatus::Rejected => Flash::done("Rejected. Nothing was changed."),
        _ => Flash::problem("Your approval came too late, and nothing was changed."),
    };
    Ok(visit.redirect_with(&url(&request), flash))
}

async fn render(
    visit: &Visit,
    agents: &Agents,
    response: HttpResponseBuilder,
    note: &str,
    problem: Option<String>,
) -> DeskResult {
    const LOG: &str = "Synapse Log";
    let review = &agents.review(&visit.actor, &visit.name()).await?;
    let request = &review.request;
    let may_read_log = visit.tx.doctype(LOG).is_some_and(|log| visit.may(log, Right::Read));
    let calls = [
        ("The held call", Some(&request.call_id)),
        ("The applied call", review.applied_call.as_ref()),
    ];
    let calls = calls.into_iter().filter(|_| may_read_log);
    let page = RequestView {
        frame: visit.frame(&request.summary).under("Approvals", PATH),
        url: url(request),
        status: status(request),
        review,
        documents: review.documents.iter().map(|it| DocumentDiff::new(visit, it)).collect(),
        postings: review.documents.iter().filter(|it| !it.is_by_caller).count(),
        asked: time::minute(visit, request.created_at),
        expires: time::minute(visit, request.expires_at),
        calls: calls.filter_map(|(label, id)| Some((label, urls::document(LOG, id?)))).collect(),
        note,
        problem,
    };
    Ok(visit.render_as(response, &page))
}
