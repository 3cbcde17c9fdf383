//! Whether email works: a test, and what became of the latest letters.

use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use synapse_core::{Mail, MailState};

use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, refusal, time};

pub(super) const PATH: &str = "/app/-/email";
const MOST_SHOWN: u64 = 100;

#[derive(Template)]
#[template(path = "desk/admin/email.html")]
struct EmailView<'a> {
    frame: Frame,
    is_on: bool,
    to: &'a str,
    problem: Option<String>,
    letters: Vec<Line>,
}

struct Line {
    mail: Mail,
    queued: String,
    state: &'static str,
    tone: &'static str,
}

impl Line {
    fn of(visit: &Visit, mail: Mail) -> Self {
        let (state, tone) = match mail.state {
            MailState::Waiting if mail.error.is_some() => ("Retrying", "warn"),
            MailState::Waiting => ("Waiting", ""),
            MailState::Sent => ("Sent", "good"),
            MailState::Withdrawn => ("Withdrawn", ""),
            MailState::Failed => ("Failed", "bad"),
        };
        let queued = time::minute(visit, mail.queued_at);
        Self { mail, queued, state, tone }
    }
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    visit.require_admin()?;
    let own = Some(visit.user().name.as_str()).filter(|name| name.contains('@'));
    let trouble = visit.tx.mail_trouble(&visit.actor).await?;
    render(&visit, HttpResponse::Ok(), own.unwrap_or_default(), trouble).await
}

pub(super) async fn send_test(form: Posted) -> DeskResult {
    let (visit, to) = (&form.visit, form.get("to").unwrap_or_default().trim());
    visit.require_admin()?;
    let Err(error) = visit.site.send_test_mail(&visit.actor, to).await else {
        let done = Flash::done(format!("The mail server has taken the test for {to}."));
        return Ok(visit.redirect_with(PATH, done));
    };
    let (response, problem) = refusal(error)?;
    render(visit, response, to, Some(problem)).await
}

async fn render(
    visit: &Visit,
    response: HttpResponseBuilder,
    to: &str,
    problem: Option<String>,
) -> DeskResult {
    let letters = visit.tx.recent_mail(&visit.actor, MOST_SHOWN).await?;
    let view = EmailView {
        frame: visit.frame("Email").under("Administration", super::settings::PATH),
        is_on: visit.tx.sends_mail().await?,
        to,
        problem,
        letters: letters.into_iter().map(|mail| Line::of(visit, mail)).collect(),
    };
    Ok(visit.render_as(response, &view))
}
