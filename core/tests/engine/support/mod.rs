//! Sites to test on, and short ways to work with them.

mod ceiling;
mod client;
mod fixtures;
#[path = "../../../../tests/common/fuzzer.rs"]
mod fuzzer;
mod refusal;
mod site;
#[path = "../../../../tests/common/sites.rs"]
mod sites;
#[path = "../../../../tests/common/statements.rs"]
mod statements;

pub(crate) use serde_json::json;
pub(crate) use synapse_core::ErrorKind::*;
pub(crate) use synapse_core::{Json, Object, Query, Result};

pub(crate) use self::ceiling::Denying;
pub(crate) use self::client::Client;
pub(crate) use self::fixtures::{ANN, BOB, DocType, share, user, user_permission};
pub(crate) use self::fuzzer::Fuzzer;
pub(crate) use self::refusal::Refusal;
pub(crate) use self::site::TestSite;
pub(crate) use self::statements::statements_in;

pub(crate) fn object(json: Json) -> Object {
    serde_json::from_value(json).expect("an object")
}

/// One field of each row.
pub(crate) fn column(rows: &Json, field: &str) -> Json {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
