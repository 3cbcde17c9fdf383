//! Tools that move documents through their workflows.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Json, Result};

use super::result::{capped, written};
use crate::dispatch::{MOST_BYTES, size_of};
use crate::tool::{Call, Effect, Tool, Values};

/// What the inbox's rows may take of a result, leaving room for its other keys.
const BUDGET: usize = MOST_BYTES - 1000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ApplyWorkflowAction {
    doctype: String,
    name: String,
    /// One of get_doc's `workflow_actions`, such as "Approve".
    action: String,
    /// As in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for ApplyWorkflowAction {
    const NAME: &str = "apply_workflow_action";
    const TITLE: &str = "Apply a workflow action";
    const DESCRIPTION: &str = "Moves a document to its next workflow state. \
        Under a workflow this is the only way to change the state or to submit. An action may submit or \
        cancel the document, so confirm it with the user.";
    const EFFECT: Effect = Effect::Anything;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, action, expect } = &self;
        let saved =
            call.tx.apply_workflow_action(call.actor, doctype, name, action, &expect.0).await?;
        Ok(written(&call, &saved, json!({"action": action, "docstatus": saved.docstatus()})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListWorkflowInbox {
    doctype: Option<String>,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    cursor: Option<String>,
}

impl Tool for ListWorkflowInbox {
    const NAME: &str = "list_workflow_inbox";
    const TITLE: &str = "List documents that await you";
    const DESCRIPTION: &str = "Lists documents awaiting your user's workflow action, with their open \
        `actions`. While `next_cursor` is not null, even after an empty page, pass it as `cursor`.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let only = self.doctype.and_then(|name| call.tx.doctype(&name)).map(AsRef::as_ref);
        let limit = capped(&call, self.limit).unwrap_or(u32::MAX);
        let inbox = call.tx.workflow_inbox(call.actor, only, self.cursor.as_deref(), limit).await?;
        let (mut rows, mut bytes, mut next) = (Vec::new(), 0, inbox.next);
        for waiting in &inbox.waiting {
            let row = json!({
                "doctype": waiting.doctype,
                "name": waiting.name,
                "title": waiting.title.show(call.format()),
                "state": waiting.state,
                "modified": waiting.modified.show(call.format()),
                "actions": waiting.actions,
            });
            bytes += size_of(&row) + 1;
            if bytes > BUDGET && !rows.is_empty() {
                next = Some(waiting.cursor());
                break;
            }
            rows.push(row);
        }
        Ok(
            json!({"row_count": rows.len(), "rows": rows, "truncated": next.is_some(), "next_cursor": next}),
        )
    }
}
