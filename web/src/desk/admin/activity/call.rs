//! One call: who made it, how it ended, and what it changed.

use actix_web::web::Data;
use askama::Template;
use synapse_core::{Document, ErrorKind, Json, Object};
use synapse_mcp::{Agents, MissingGrant};

use super::super::profile;
use super::undo::UNDO;
use super::{LOG, PATH, duration, outcome};
use crate::desk::display::{self, Status};
use crate::desk::{DeskResult, Frame, Visit, time, urls};

#[derive(Template)]
#[template(path = "desk/admin/call.html")]
struct CallView {
    frame: Frame,
    status: Status,
    is_dry_run: bool,
    undo_url: Option<String>,
    reason: Option<String>,
    /// Each as label and address: the ways to allow what was refused, and to learn why it was.
    remedies: Vec<(String, String)>,
    facts: Vec<Fact>,
    /// Each as field, value before and value after.
    changes: Vec<[String; 3]>,
    side_effects: Vec<Fact>,
    query: Option<String>,
    arguments: Option<String>,
}

struct Fact {
    label: String,
    text: String,
    url: Option<String>,
}

pub(super) async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    let call = visit.tx.get(&visit.actor, LOG, &visit.name()).await?;
    let json = |field| call.text(field).and_then(|text| serde_json::from_str::<Json>(text).ok());
    let changes =
        json("changes").and_then(|it| it.as_object().cloned()).unwrap_or_else(Object::new);
    let change =
        |(field, change): (String, Json)| [field, shown(&change["from"]), shown(&change["to"])];
    let side_effect = |effect: &Json| {
        let [doctype, name, what] = ["doctype", "name", "change"].map(|key| shown(&effect[key]));
        let url = (what != "deleted").then(|| urls::document(&doctype, &name));
        Fact { label: display::capitalised(&what), text: format!("{doctype} {name}"), url }
    };
    let side_effects = json("side_effects").unwrap_or_default();
    let undo = match visit.is_admin() {
        true => agents.undo_states(&visit.actor, &[call.name()]).await?.remove(call.name()),
        false => None,
    };
    let is_undoable = undo.as_ref().is_some_and(|state| state.is_undoable);
    Ok(visit.render(&CallView {
        frame: visit.frame(call.text("tool").unwrap_or("Call")).under("Activity", PATH),
        status: outcome(
            call.text("status").unwrap_or_default(),
            call.text("code").unwrap_or_default(),
        ),
        is_dry_run: call.flag("dry_run"),
        undo_url: is_undoable.then(|| urls::with_query(UNDO, &[("call", call.name())])),
        reason: call.text("reason").map(str::to_owned),
        remedies: remedies(&visit, &agents, &call).await?,
        facts: facts(&visit, &call, undo.and_then(|state| state.undone_by).unwrap_or_default()),
        query: call.text("query").map(str::to_owned),
        changes: changes.into_iter().map(change).collect(),
        side_effects: side_effects.as_array().into_iter().flatten().map(side_effect).collect(),
        // What is nested too deeply to parse is still worth seeing.
        arguments: (json("payload").map(|payload| format!("{payload:#}")))
            .or(call.text("payload").map(str::to_owned)),
    }))
}

pub(super) fn shown(value: &Json) -> String {
    if value.is_object() || value.is_array() { format!("{value:#}") } else { display::plain(value) }
}

fn facts(visit: &Visit, call: &Document, undone_by: String) -> Vec<Fact> {
    let text = |field| display::plain(&call.get(field).show(visit.format()));
    let filtered = |key, field| Some(urls::with_query(PATH, &[(key, text(field))]));
    let time =
        call.get("creation").as_datetime().map(|at| time::local(visit, at)).unwrap_or_default();
    let doctype = visit.tx.doctype(&text("reference_doctype"));
    let document = doctype.map(|meta| urls::document(&meta.name, &text("reference_name")));
    let rows = call.get("row_count").is_set().then(|| text("row_count"));
    let is_provisional = call.flag("name_is_provisional") && call.flag("reference_name");
    let name = text("reference_name") + if is_provisional { " (provisional)" } else { "" };
    let request = format!("/app/-/approvals/{}", text("change_request"));
    let other_call = |id: &str| Some(urls::document(LOG, id));
    let facts = [
        ("Time", time.format("%-d %b %Y, %H:%M:%S").to_string(), None),
        ("User", text("user"), filtered("user", "user")),
        ("Client", text("client"), None),
        ("Credential", text("credential"), None),
        ("IP address", text("ip_address"), None),
        ("DocType", text("reference_doctype"), filtered("doctype", "reference_doctype")),
        ("Document", name, document.filter(|_| !is_provisional)),
        ("Stated reason", text("stated_reason"), None),
        ("Change request", text("change_request"), Some(request)),
        ("Approved by", text("approver"), None),
        ("Undone by", undone_by.clone(), other_call(&undone_by)),
        ("Kind", text("kind"), None),
        ("Rows", rows.unwrap_or_default(), None),
        ("Code", text("code"), None),
        ("Took", duration(call.get("execution_time")), None),
        ("Part of", text("parent_call"), other_call(&text("parent_call"))),
        ("Replay of", text("replay_of"), other_call(&text("replay_of"))),
        ("Call ID", text("name"), None),
        ("Log entry", text("chain_position"), None),
    ];
    let known = facts.into_iter().filter(|(_, text, _)| !text.is_empty());
    known.map(|(label, text, url)| Fact { label: label.into(), text, url }).collect()
}

async fn remedies(
    visit: &Visit,
    agents: &Agents,
    call: &Document,
) -> DeskResult<Vec<(String, String)>> {
    let is_for_want_of_access = matches!(call.text("code"), Some("not_granted" | "not_permitted"));
    let Some(user) = call.text("user").filter(|_| visit.is_admin() && is_for_want_of_access) else {
        return Ok(Vec::new());
    };
    let profiles = match agents.profiles_of(user).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        profiles => profiles?,
    };
    let mut remedies = Vec::new();
    if let Some(missing) = call.text("reason").and_then(MissingGrant::from_reason) {
        let url = |name| profile::url_at(name, &missing, user);
        remedies.extend(profiles.iter().map(|name| (format!("Open {name}"), url(Some(name)))));
        if profiles.is_empty() {
            remedies.push(("Create a profile".into(), url(None)));
        }
    }
    let access = urls::with_query("/app/-/access", &[("user", user)]);
    remedies.push(("What can this agent do?".into(), access));
    Ok(remedies)
}
