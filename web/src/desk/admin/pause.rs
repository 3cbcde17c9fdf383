//! The stop button, and the banner that every page shows while it is pressed.

use actix_web::web::{Data, ServiceConfig, resource};
use askama::Template;
use synapse_mcp::{Agents, Pause};

use super::access;
use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, time};
use crate::request::client_address;

pub(super) const PATH: &str = "/app/-/pause";

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource("/-/pause").get(show).post(pause))
        .service(resource("/-/resume").post(resume))
        .service(resource("/synapse-pause").get(async |visit: Visit| visit.redirect(PATH)));
}

#[derive(Template)]
#[template(path = "desk/admin/pause.html")]
struct PauseView {
    frame: Frame,
    is_admin: bool,
    users: Vec<String>,
    pauses: Vec<Line>,
}

struct Line {
    name: String,
    whose: String,
    paused_by: String,
    since: String,
    may_resume: bool,
}

/// What the visitor is told on every page. Nothing unless a pause concerns them.
pub(in crate::desk) fn banner(visit: &Visit) -> Option<String> {
    let pauses: Vec<_> = visit.pauses.known_to(visit.user()).collect();
    let mut users: Vec<_> = pauses.iter().map(|pause| pause.user.as_deref()).collect();
    users.sort_unstable();
    users.dedup();
    Some(match users.as_slice() {
        [] => return None,
        [None, ..] => "All agents are paused.".into(),
        [Some(_)] if pauses[0].stops(visit.user()) => "Your agents are paused.".into(),
        [Some(user)] => format!("The agents of {user} are paused."),
        several => format!("The agents of {} users are paused.", several.len()),
    })
}

async fn show(visit: Visit) -> DeskResult {
    let is_admin = visit.is_admin();
    let line = |pause: &Pause| Line {
        name: pause.name.clone(),
        whose: pause.user.clone().unwrap_or_else(|| "Everyone".into()),
        paused_by: pause.paused_by.clone(),
        since: time::minute(&visit, pause.since),
        may_resume: pause.may_be_lifted_by(visit.user()),
    };
    Ok(visit.render(&PauseView {
        frame: visit.frame("Stop agents"),
        is_admin,
        users: if is_admin { access::people(&visit).await? } else { Vec::new() },
        pauses: visit.pauses.known_to(visit.user()).map(line).collect(),
    }))
}

async fn pause(form: Posted, agents: Data<Agents>) -> DeskResult {
    let visit = &form.visit;
    let user = match form.get("everyone") {
        Some(_) => None,
        None => Some(form.get("user").unwrap_or(&visit.user().name)),
    };
    agents.pause(&visit.actor, client_address(&visit.site, &visit.request), user).await?;
    Ok(visit.redirect_with(PATH, Flash::done("Paused. The next call is refused.")))
}

async fn resume(form: Posted, agents: Data<Agents>) -> DeskResult {
    let (visit, pause) = (&form.visit, form.get("pause").unwrap_or_default());
    agents.resume(&visit.actor, client_address(&visit.site, &visit.request), pause).await?;
    Ok(visit.redirect_with(PATH, Flash::done("That pause is lifted.")))
}
