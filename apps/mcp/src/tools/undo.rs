//! The tool that reverses one of the caller's own calls.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Error, Json, Query, Result, Undoing};

use crate::log::LOG;
use crate::policy::Grants;
use crate::tool::{Call, Effect, Tool};
use crate::undo::{self, DAYS_KEPT, Only, Step, Undo, Undone};

const MOST_NAMED: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct UndoCall {
    call_id: String,
    /// Undo only what it did to these documents, each {"doctype", "name"}.
    only: Option<Vec<Only>>,
}

impl Tool for UndoCall {
    const NAME: &str = undo::TOOL;
    const TITLE: &str = "Undo a call";
    const DESCRIPTION: &str = "Reverses one of your calls of the last 30 days, all or nothing: deletes what it created, \
        puts back old values, restores what it deleted, CANCELS what it submitted. It never overwrites later changes, so \
        undo several calls newest first.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = None;
    const KIND: Option<&'static str> = Some("Write");

    fn admit(grants: &Grants) -> Result<()> {
        grants.check_may_write()
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        if self.only.as_ref().is_some_and(|only| !(1..=MOST_NAMED).contains(&only.len())) {
            return Err(Error::input(format!(
                "The argument only names 1 to {MOST_NAMED} documents. Leave it out to undo the whole call."
            )));
        }
        let (id, steps) = own_steps(&call, self.call_id.trim()).await?;
        let mut undo = Undo {
            actor: call.actor,
            system: &call.agents.system,
            id: call.host.call_id(),
            format: call.format(),
            run: Undoing::default(),
        };
        let undone = undo.reverse(call.tx, steps, self.only.as_deref()).await?;
        let mut result = json!({"undone_call": id});
        // The log then files the undo under its document, with the values that it changed.
        if let [first, rest @ ..] = undone.as_slice()
            && rest.iter().all(|it| it.doctype == first.doctype && it.name == first.name)
        {
            (result["doctype"], result["name"]) = (json!(first.doctype), json!(first.name));
        }
        result["undone"] = undone.into_iter().map(show).collect();
        Ok(result)
    }
}

fn show(Undone { doctype, name, outcome, changes }: Undone) -> Json {
    let mut shown = json!({"doctype": doctype, "name": name, "outcome": outcome});
    if let Some(changes) = changes {
        shown["changes"] = changes.into();
    }
    shown
}

/// The call that did the writing, which for a replay is the first, and its steps. Another's call
/// answers as one that does not exist.
async fn own_steps(call: &Call<'_>, id: &str) -> Result<(String, Vec<Step>)> {
    let unknown =
        || Error::not_found("You made no call with this call_id. list_my_calls has them.");
    if id.len() > 140 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(unknown());
    }
    let user = call.caller.grants.user.name.as_str();
    let filters = json!({"name": id, "user": user, "credential": ["is", "set"]});
    let query = Query::new(filters, &["parent_call", "replay_of"]);
    // The log may be kept for less long than the old values.
    let logged = call.tx.list(&call.agents.system, LOG, &query).await?.rows.pop();
    let other_call = |field| logged.as_ref().and_then(|row| row.get(field).as_text());
    if let Some(outer) = other_call("parent_call") {
        return Err(Error::input(format!(
            "That was a step of the call {outer}. Undo that one, with `only` to keep the rest."
        )));
    }
    let id = other_call("replay_of").unwrap_or(id);
    match undo::steps(call.tx.db(), id, Some(user)).await? {
        steps if !steps.is_empty() => Ok((id.to_owned(), steps)),
        _ if logged.is_none() => Err(unknown()),
        _ => Err(Error::invalid(format!(
            "That call left nothing to undo: it changed no document, was rolled back, or is more than {DAYS_KEPT} days old."
        ))),
    }
}
