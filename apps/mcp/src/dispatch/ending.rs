//! How a call ended, as its caller is told and as the log records it.

use std::sync::OnceLock;

use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use synapse_core::{Actor, Document, Json, Object, Result, Tx};

use super::Host;
use crate::log::{Entry, code};

/// The result of a call, which has been logged.
#[non_exhaustive]
pub struct Answer {
    /// An object with `success` and `call_id`.
    pub body: Json,
    pub is_error: bool,
    /// MCP reports this one failure as a protocol error.
    pub unknown_tool: bool,
    /// `success`, or the failure's `code`.
    pub(crate) outcome: &'static str,
    text: OnceLock<Box<RawValue>>,
}

impl Answer {
    /// The body as compact JSON.
    pub fn text(&self) -> &RawValue {
        self.text.get_or_init(|| to_raw_value(&self.body).expect("a JSON value can be written"))
    }

    pub(super) fn body_mut(&mut self) -> &mut Json {
        self.text.take();
        &mut self.body
    }
}

pub(crate) struct Ending {
    pub outcome: Result<Json>,
    /// What the dispatcher adds to the result or the failure, such as `replayed`.
    remarks: Object,
    /// Whether its row has committed with a transaction.
    pub is_logged: bool,
}

/// The remarks that the log has a column for.
const LOGGED: [(&str, &str); 3] = [
    ("first_call_id", "replay_of"),
    ("change_request", "change_request"),
    ("approver", "approver"),
];

impl Ending {
    pub(crate) fn of(outcome: Result<Json>) -> Self {
        Self { outcome, remarks: Object::new(), is_logged: false }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.remarks.insert(key.to_owned(), value.into());
        self
    }

    /// The call's own row, and then those of its inner calls.
    pub(crate) fn rows(
        &self,
        tx: &mut Tx,
        system: &Actor,
        entry: &Entry,
        host: &Host,
    ) -> Result<Vec<Document>> {
        let changes = host.changes(tx);
        let is_kept = self.outcome.is_ok() && !entry.controls.dry_run;
        let mut own = entry.to_row(tx, system, self.outcome.as_ref(), &changes)?;
        for (remark, column) in LOGGED {
            own.set(column, self.remarks.get(remark).and_then(Json::as_str))?;
        }
        own.set("name_is_provisional", !is_kept && super::write::generates_a_name(&changes))?;
        Ok(std::iter::once(own).chain(host.rows(tx, is_kept)?).collect())
    }

    pub(super) fn answer(self, entry: &Entry) -> Answer {
        let is_error = self.outcome.is_err();
        let outcome = self.outcome.as_ref().map_or_else(|error| code(error.kind()), |_| "success");
        let mut body = Object::new();
        body.insert("success".into(), (!is_error).into());
        body.insert("call_id".into(), entry.id.as_str().into());
        body.extend(self.remarks);
        let result = (self.outcome).unwrap_or_else(
            |error| json!({"code": code(error.kind()), "error": error.to_string()}),
        );
        // A custom tool's keys do not replace the dispatcher's.
        if let Json::Object(result) = result {
            for (key, value) in result {
                body.entry(key).or_insert(value);
            }
        }
        Answer {
            body: body.into(),
            is_error,
            unknown_tool: entry.tool.is_none(),
            outcome,
            text: OnceLock::new(),
        }
    }
}
