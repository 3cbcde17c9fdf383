//! The engine's parsers. Each gets inputs from its grammar, whose right outcome a small model
//! knows, and spoiled ones, which may be refused but must do no harm.

mod expressions;
mod filters;
mod naming;
mod sheets;

use synapse_core::Error;

use crate::support::*;

/// A refusal lays the fault on the input, in sentences that do not grow with it.
#[track_caller]
fn assert_is_a_refusal(error: &Error) {
    let message = error.to_string();
    assert!(matches!(error.kind(), InvalidInput | InvalidDocument | NotPermitted), "{error:?}");
    assert!(message.lines().all(|line| (15..3000).contains(&line.len())), "{message:.3000}");
}
