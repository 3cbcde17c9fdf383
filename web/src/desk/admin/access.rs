//! "What can this agent do?": a user's profiles and permissions side by side, and what results.

use actix_web::web::Data;
use askama::Template;
use serde_json::json;
use synapse_core::{Reason, Right, Verdict};
use synapse_mcp::{AgentExplanation, AgentRuling, Agents, GuardrailSummary, Reach};

use super::{names, permissions};
use crate::desk::display::capitalised;
use crate::desk::{DeskResult, Frame, Visit, urls};

#[derive(Template)]
#[template(path = "desk/admin/access.html")]
struct AccessView {
    frame: Frame,
    users: Vec<String>,
    user: String,
    roles: Vec<String>,
    profiles: Vec<(String, String)>,
    comparison: Option<Comparison>,
}

pub(super) async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    visit.require_admin()?;
    let mut view = AccessView {
        frame: visit.frame("What can this agent do?"),
        users: people(&visit).await?,
        user: String::new(),
        roles: Vec::new(),
        profiles: Vec::new(),
        comparison: None,
    };
    if let Some(asked) = visit.parameter("user") {
        let reach = agents.reach(&visit.actor, &asked, None).await?;
        if let Some(user) = visit.tx.user(&asked).await? {
            (view.user, view.roles) = (user.name.clone(), user.roles.iter().cloned().collect());
        }
        let link = |name: &String| (name.clone(), urls::document("Synapse Profile", name));
        view.profiles = reach.profiles.iter().map(link).collect();
        view.comparison = Some(Comparison::of(&reach));
    }
    Ok(visit.render(&view))
}

/// Those who can have an agent.
pub(super) async fn people(visit: &Visit) -> DeskResult<Vec<String>> {
    names(visit, "User", json!({"enabled": 1, "name": ["!=", "Guest"]})).await
}

/// What `desk/admin/comparison.html` draws.
pub(super) struct Comparison {
    /// The site's switches that refuse something that would otherwise be allowed.
    pub(super) switches: Vec<String>,
    /// The DocTypes on which profiles or permissions give anything, those that agents reach first.
    pub(super) rows: Vec<Row>,
    pub(super) guardrails: Vec<GuardrailSummary>,
    pub(super) further_tools: Vec<String>,
}

pub(super) struct Row {
    pub(super) doctype: String,
    pub(super) permissions_url: String,
    pub(super) columns: [(&'static str, Vec<Chip>); 3],
    pub(super) answers: Vec<Answer>,
}

pub(super) struct Chip {
    pub(super) action: String,
    /// Only on some documents.
    pub(super) is_partial: bool,
}

pub(super) struct Answer {
    pub(super) action: String,
    pub(super) word: &'static str,
    pub(super) tone: &'static str,
    /// Each with whether it stands in the way.
    pub(super) reasons: Vec<(String, bool)>,
}

impl Comparison {
    pub(super) fn of(reach: &Reach) -> Self {
        let mut rows: Vec<_> = reach.doctypes.iter().map(Row::of).collect();
        rows.retain(|row| row.columns.iter().any(|(_, chips)| !chips.is_empty()));
        rows.sort_by_key(|row| [2, 0].map(|column| row.columns[column].1.is_empty()));

        let is_switch = |reason: &&Reason| reason.rule == "switch";
        let is_otherwise_allowed = |ruling: &&AgentRuling| {
            ruling.reasons.iter().all(|it| is_switch(&it) || it.verdict != Verdict::Refused)
        };
        let rulings = reach.doctypes.iter().flat_map(|it| &it.agent).filter(is_otherwise_allowed);
        let switches = rulings.flat_map(|ruling| &ruling.reasons).filter(is_switch);
        let mut switches: Vec<_> = switches.map(|reason| reason.text.replace('`', "")).collect();
        switches.sort();
        switches.dedup();
        Self {
            switches,
            rows,
            guardrails: reach.guardrails.clone(),
            further_tools: reach.further_tools.clone(),
        }
    }
}

impl Row {
    fn of(explanation: &AgentExplanation) -> Self {
        let chips = |rule: Option<&str>| {
            let chip = |ruling: &AgentRuling| {
                let reason = ruling.reasons.iter().find(|reason| Some(reason.rule) == rule);
                let verdict = reason.map_or(ruling.verdict, |reason| reason.verdict);
                let (action, is_partial) =
                    (capitalised(ruling.action), verdict == Verdict::Depends);
                (verdict != Verdict::Refused).then_some(Chip { action, is_partial })
            };
            explanation.agent.iter().filter_map(chip).collect()
        };
        let doctype = explanation.permissions.doctype.clone();
        Self {
            permissions_url: permissions::url(&doctype),
            doctype,
            columns: [
                ("Profiles grant", chips(Some("profile"))),
                ("The user may", chips(Some("permission"))),
                ("So an agent may", chips(None)),
            ],
            answers: explanation.agent.iter().map(|it| Answer::of(explanation, it)).collect(),
        }
    }
}

impl Answer {
    fn of(explanation: &AgentExplanation, ruling: &AgentRuling) -> Self {
        let is_behind_it = |right: Right| {
            right.name() == ruling.action || (right == Right::Create && ruling.action == "write")
        };
        let rights = explanation.permissions.rights.iter().filter(|it| is_behind_it(it.right));
        let own: Vec<_> = rights.flat_map(|right| &right.reasons).collect();
        // The rules behind the user's right say more than the line that sums them up.
        let rest = ruling.reasons.iter().filter(|it| it.rule != "permission" || own.is_empty());
        let mut reasons = Vec::new();
        for reason in rest.chain(own.iter().copied()) {
            let reason = (reason.text.replace('`', ""), reason.verdict == Verdict::Refused);
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        let (word, tone) = match ruling.verdict {
            Verdict::Allowed => ("Yes", "good"),
            Verdict::Depends => ("On some", "info"),
            Verdict::Refused => ("No", "bad"),
        };
        Self { action: capitalised(ruling.action), word, tone, reasons }
    }
}
