//! Tools for what has been done to a document, and said about it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Format, Happening, HistoryEntry, Json, Result};

use super::result::{capped, joined, paged};
use crate::tool::{Call, Effect, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetHistory {
    doctype: String,
    name: String,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    #[serde(default)]
    start: u32,
}

impl Tool for GetHistory {
    const NAME: &str = "get_history";
    const TITLE: &str = "Get a document's history";
    const DESCRIPTION: &str =
        "Changes and comments, newest first, with who made them and why. Paged like get_list.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, limit, start } = self;
        let limit = capped(&call, limit).unwrap_or_default();
        let history = call.tx.history(call.actor, &doctype, &name, start, limit).await?;
        let rows = history.entries.iter().map(|entry| show(entry, call.format())).collect();
        let tracking = json!({"tracks_changes": history.has_versions});
        Ok(joined([paged(rows, history.has_more, start), tracking]))
    }
}

fn show(entry: &HistoryEntry, format: Format) -> Json {
    let what = match &entry.what {
        Happening::Created => json!({"event": "created"}),
        Happening::Commented(text) => json!({"event": "commented", "text": text}),
        Happening::Moved(state) => json!({"event": "moved", "state": state}),
        Happening::Changed(revision) => {
            let event = match revision.docstatus() {
                Some(1) => "submitted",
                Some(2) => "cancelled",
                _ => "changed",
            };
            json!({"event": event, "changes": revision.describe(format)})
        }
    };
    let agent = (entry.origin.as_ref())
        .map(|it| json!({"client": it.client, "call_id": it.call_id, "reason": it.reason}));
    joined([
        json!({"at": entry.at.show(format), "user": entry.user}),
        agent.unwrap_or_default(),
        what,
    ])
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AddComment {
    doctype: String,
    name: String,
    text: String,
}

impl Tool for AddComment {
    const NAME: &str = "add_comment";
    const TITLE: &str = "Comment on a document";
    const DESCRIPTION: &str =
        "Adds plain text to a document's history, for all who may read the document.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, text } = self;
        let comment = call.tx.add_comment(call.actor, &doctype, &name, &text).await?;
        Ok(json!({"doctype": doctype, "name": name, "comment": comment}))
    }
}
