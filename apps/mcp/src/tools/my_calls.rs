//! The tool that lists the caller's own writes, from the log and without any value.

use std::collections::{BTreeMap, HashSet};

use chrono::{Duration, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Actor, Ceiling, ErrorKind, Json, Query, Result, Row, Value};

use crate::log::{LOG, code};
use crate::policy::Grants;
use crate::tool::{Call, Effect, Tool};
use crate::undo::{self, UndoState};

const USUAL_SPAN: Duration = Duration::days(7);

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListMyCalls {
    /// A date or time. The default is 7 days ago.
    since: Option<String>,
    /// The `time` of the last row that you have, to get older ones.
    before: Option<String>,
}

impl Tool for ListMyCalls {
    const NAME: &str = "list_my_calls";
    const TITLE: &str = "List my calls";
    const DESCRIPTION: &str = "Lists this user's agents' writes that took effect or were held for approval, newest \
        first, each with its `call_id` and whether you `can_undo` it.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = None;

    fn admit(grants: &Grants) -> Result<()> {
        grants.check_may_write()
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let page = call.tx.list(&call.agents.system, LOG, &self.query(&call)).await;
        let page = page.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => synapse_core::Error::input(
                "The arguments since and before are written YYYY-MM-DD or YYYY-MM-DD HH:MM:SS.",
            ),
            _ => error,
        })?;
        let ids: Vec<_> = page.rows.iter().map(|row| text(row, "name")).collect();
        let states = undo::states(call.tx.db(), &ids).await?;
        let nameable = nameable(&call, &page.rows).await?;
        let show = |row: &Row| {
            let state = states.get(text(row, "name"));
            let mut shown = json!({
                "call_id": row.get("name"),
                "time": row.get("creation").show(call.format()),
                "tool": row.get("tool"),
                "status": status(row, state),
                "can_undo": state.is_some_and(|state| state.is_undoable),
            });
            let (doctype, name) = subject(row);
            let is_nameable = nameable.contains(&(doctype, name));
            let optional = [
                ("doctype", Some(doctype).filter(|_| is_nameable)),
                (
                    "name",
                    Some(name).filter(|_| is_nameable && !row.get("name_is_provisional").is_set()),
                ),
                ("change_request", row.get("change_request").as_text()),
                ("undone_by", state.and_then(|state| state.undone_by.as_deref())),
            ];
            for (key, value) in
                optional.into_iter().filter(|(_, it)| it.is_some_and(|it| !it.is_empty()))
            {
                shown[key] = value.into();
            }
            shown
        };
        let rows: Vec<_> = page.rows.iter().map(show).collect();
        Ok(json!({"row_count": rows.len(), "rows": rows, "truncated": page.has_more}))
    }
}

impl ListMyCalls {
    fn query(&self, call: &Call) -> Query {
        let grants = &call.caller.grants;
        let writing = grants.policy.tools.iter().filter(|tool| !tool.read_only);
        let since = self.since.clone().map_or((Utc::now() - USUAL_SPAN).into(), Value::from);
        let mut filters = vec![
            json!(["user", "=", grants.user.name]),
            json!(["creation", ">=", since]),
            json!(["tool", "in", Vec::from_iter(writing.map(|tool| &tool.name))]),
            json!(["credential", "is", "set"]),
            json!(["parent_call", "is", "not set"]),
            json!(["replay_of", "is", "not set"]),
            json!(["dry_run", "=", 0]),
        ];
        filters.extend(self.before.as_ref().map(|before| json!(["creation", "<", before])));
        let about =
            ["reference_doctype", "reference_name", "name_is_provisional", "change_request"];
        let fields = [["name", "creation", "tool", "status"], about].concat();
        Query {
            or_filters: json!({"status": "Success", "code": code(ErrorKind::Held)}),
            order_by: Some("creation desc".into()),
            limit: Some(grants.policy.settings.max_rows),
            ..Query::new(filters.into(), &fields)
        }
    }
}

fn text<'r>(row: &'r Row, field: &str) -> &'r str {
    row.get(field).as_text().unwrap_or_default()
}

fn subject(row: &Row) -> (&str, &str) {
    (text(row, "reference_doctype"), text(row, "reference_name"))
}

fn status(row: &Row, state: Option<&UndoState>) -> &'static str {
    match state.filter(|state| state.undone_by.is_some()) {
        _ if text(row, "status") != "Success" => "Held",
        Some(state) if state.is_undone => "Undone",
        Some(_) => "Partly undone",
        None => "Success",
    }
}

/// The documents that this connection may still be told of. It may have narrower grants than the
/// one that made the call, and a document may have moved out of its reach since.
async fn nameable<'r>(call: &Call<'_>, rows: &'r [Row]) -> Result<HashSet<(&'r str, &'r str)>> {
    let mut by_doctype = BTreeMap::<_, Vec<_>>::new();
    rows.iter()
        .map(subject)
        .for_each(|(doctype, name)| by_doctype.entry(doctype).or_default().push(name));
    let mut nameable = HashSet::new();
    for (doctype, names) in by_doctype {
        let grants = &call.caller.grants;
        if call.tx.doctype(doctype).is_none_or(|meta| grants.allow(meta, Action::Read).is_err()) {
            continue;
        }
        let existing = among(call, &call.agents.system, doctype, &names).await?;
        let readable = match among(call, call.actor, doctype, &names).await {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotPermitted | ErrorKind::NotGranted) =>
            {
                continue;
            }
            readable => readable?,
        };
        let is_known = |name: &&str| readable.contains(*name) || !existing.contains(*name);
        nameable.extend(names.into_iter().filter(is_known).map(|name| (doctype, name)));
    }
    Ok(nameable)
}

async fn among(
    call: &Call<'_>,
    actor: &Actor,
    doctype: &str,
    names: &[&str],
) -> Result<HashSet<String>> {
    let query = Query::new(json!({"name": ["in", names]}), &["name"]);
    let rows = call.tx.list(actor, doctype, &query).await?.rows;
    Ok(rows.iter().map(|row| text(row, "name").to_owned()).collect())
}
