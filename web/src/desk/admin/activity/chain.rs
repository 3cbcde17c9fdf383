//! How the log's chain was last found, and verifying it again.

use actix_web::web::Data;
use synapse_core::Result;
use synapse_mcp::Agents;

use super::{LOG, PATH};
use crate::desk::display::{self, Status};
use crate::desk::{DeskResult, Flash, Posted, Visit, time};

pub(super) struct ChainView {
    pub(super) status: Status,
    pub(super) summary: String,
    pub(super) problems: Vec<String>,
    pub(super) head: Option<String>,
}

impl ChainView {
    /// Nothing for a reader of only some rows, since it counts and names all of them.
    pub(super) async fn of(visit: &Visit, agents: &Agents) -> Result<Option<Self>> {
        let Some(log) = visit.tx.doctype(LOG) else { return Ok(None) };
        if !visit.tx.may_read_all(&visit.actor, log)? {
            return Ok(None);
        }
        let status = |label: &str, tone| Status { label: label.into(), tone };
        let Some(last) = agents.last_verification().await? else {
            let summary = "The server verifies the log when it starts, and then daily.".into();
            let status = status("Log not verified", "");
            return Ok(Some(Self { status, summary, problems: Vec::new(), head: None }));
        };
        let is_intact = last.problems.is_empty();
        let time = time::minute(visit, last.time);
        let checked = format!("Verified {time}. Rows checked: {}.", display::count(last.rows));
        Ok(Some(Self {
            status: match (is_intact, &last.warning) {
                (true, None) => status("Log intact", "good"),
                (true, Some(_)) => status("Log linked late", "bad"),
                (false, _) => status("Log tampered with", "bad"),
            },
            summary: Vec::from_iter([checked].into_iter().chain(last.retention)).join(" "),
            head: last.head.filter(|_| is_intact),
            problems: last.problems.into_iter().chain(last.warning).collect(),
        }))
    }
}

pub(super) async fn verify(form: Posted, agents: Data<Agents>) -> DeskResult {
    form.visit.require_admin()?;
    let found = agents.verify_log(None).await?;
    let flash = match found.problems.first().or(found.warning.as_ref()) {
        None => Flash::done("The log is intact."),
        Some(problem) => Flash::problem(problem),
    };
    Ok(form.visit.redirect_with(PATH, flash))
}
