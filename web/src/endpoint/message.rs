//! The JSON-RPC envelope.

use rmcp::ErrorData;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::refusal::Refusal;
use crate::request::json;

/// For all of `params` but a tool's arguments. rmcp copies that part about ten times.
const MOST_PROTOCOL_VALUES: usize = 10_000;

/// A request's id as it was written, since no Rust number holds every id that JSON can.
pub(super) type Id = Box<RawValue>;

pub(super) enum Message {
    /// Without sessions there is nothing that a notification could affect.
    Notification,
    Request(Request),
}

pub(super) struct Request {
    pub(super) id: Id,
    pub(super) method: String,
    pub(super) params: Map<String, Value>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_if_null")]
    id: Option<Id>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Id>, D::Error> {
    Id::deserialize(parser).map(Some)
}

impl Message {
    pub(super) fn parse(body: &[u8]) -> Result<Self, Refusal> {
        let body = str::from_utf8(body).map_err(not_json)?;
        // serde would also fill a struct from an array, and an array is a batch.
        if !body.trim_ascii_start().starts_with('{') {
            return Err(unreadable(body, "Send one JSON-RPC message. Batches are not supported."));
        }
        let Envelope { jsonrpc, id, method, params } = serde_json::from_str(body)
            .map_err(|error| unreadable(body, &format!("In the message, {error}.")))?;

        let is_text_or_number =
            |id: &Id| id.get().starts_with(|first| matches!(first, '"' | '-' | '0'..='9'));
        if !id.as_ref().is_none_or(is_text_or_number) {
            return Err(invalid(None, "id must be a string or a number."));
        }
        let text = |raw: Option<&RawValue>| serde_json::from_str::<String>(raw?.get()).ok();
        let (Some("2.0"), Some(method)) = (text(jsonrpc).as_deref(), text(method)) else {
            return Err(invalid(id, r#"A request needs "jsonrpc": "2.0" and a method, as text."#));
        };
        let Some(id) = id else {
            return Ok(Self::Notification);
        };
        let params = match params.map(|raw| json::parse(raw.get().as_bytes(), 1)) {
            None => Map::new(),
            Some(Ok(Value::Object(params))) => params,
            Some(Ok(_)) => return Err(invalid(Some(id), "params must be an object.")),
            Some(Err(error)) => return Err(invalid(Some(id), &format!("In params, {error}."))),
        };
        let of_protocol =
            params.iter().filter(|(key, _)| method != "tools/call" || *key != "arguments");
        if of_protocol.map(|(_, value)| count_values(value)).sum::<usize>() > MOST_PROTOCOL_VALUES {
            let problem = format!(
                "Apart from a tool's arguments, params may have at most {MOST_PROTOCOL_VALUES} values."
            );
            return Err(invalid(Some(id), &problem));
        }
        Ok(Self::Request(Request { id, method, params }))
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(entries) => entries.values().map(count_values).sum(),
        _ => 0,
    }
}

/// `problem` is what is wrong with the body if it is JSON at all.
fn unreadable(body: &str, problem: &str) -> Refusal {
    serde_json::from_str::<IgnoredAny>(body).map_or_else(not_json, |_| invalid(None, problem))
}

fn not_json(error: impl std::fmt::Display) -> Refusal {
    let error = ErrorData::parse_error(format!("The body is not JSON: {error}."), None);
    Refusal::BadMessage { id: None, error }
}

fn invalid(id: Option<Id>, problem: &str) -> Refusal {
    Refusal::BadMessage { id, error: ErrorData::invalid_request(problem.to_owned(), None) }
}

#[derive(Serialize)]
pub(super) struct Response<'a, T> {
    jsonrpc: &'static str,
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    outcome: Outcome<T>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome<T> {
    Result(T),
    Error(T),
}

impl<'a, T> Response<'a, T> {
    pub(super) fn new(id: Option<&'a RawValue>, outcome: Outcome<T>) -> Self {
        Self { jsonrpc: "2.0", id, outcome }
    }
}
