//! What the agents sent and were told, which is all that the check goes by.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

/// All that is stored about one subject: a sale's invoice and payment, or a Custom Field.
pub(super) type State = Vec<Value>;

#[derive(Default)]
pub(crate) struct Journal {
    /// Each subject's writes, in order. Only the last can be without an answer.
    pub(super) writes: BTreeMap<String, Vec<Write>>,
    pub(super) answers: Vec<Answer>,
    /// Answers that were wrong as they came.
    pub(super) surprises: Vec<String>,
    pub(super) writes_answered: u64,
    /// Calls that may or may not have run.
    pub(super) unanswered: u64,
    /// Calls that were told to come back later.
    pub(super) put_off: u64,
    /// The node that has been sent a schema change, until it is known what came of that.
    pub(super) changing_schema: Option<usize>,
    /// How long the last one took.
    pub(super) schema_change_time: Duration,
}

pub(super) struct Write {
    /// Sent as the `reason`, by which its log row is found even if no answer came.
    pub mark: String,
    /// Of a batch.
    pub steps: usize,
    pub leaves: State,
    pub is_answered: bool,
}

pub(super) struct Answer {
    pub call_id: String,
    pub tool: &'static str,
    pub is_success: bool,
}
