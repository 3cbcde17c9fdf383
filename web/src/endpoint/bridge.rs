//! Carries a request from actix to rmcp, and its answer back.
//!
//! rmcp sees a stand-in for the request, without three things that travel beside it:
//!
//! - the id, because rmcp refuses one beyond `i64`;
//! - a tool's arguments, because rmcp would copy them several times over, and would turn away
//!   ill-typed ones before the call could be logged;
//! - a tool's result, which it would copy too.
//!
//! rmcp starts a service of several tasks for each request. A call in which it would find nothing
//! to check, and to whose result it would add nothing, is answered without it.

use std::net::IpAddr;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{HeaderMap, HeaderValue};
use actix_web::web::Bytes;
use http_body_util::{BodyExt, Full};
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use synapse_mcp::{Agents, Caller};

use super::handler::{Exchange, Handler, VERSIONS};
use super::message::{Outcome, Request, Response};
use super::refusal::Refusal;
use crate::outage::Outage;

const VERSION_HEADER: &str = "mcp-protocol-version";
/// The headers that repeat parts of the body, which rmcp compares with it.
const MIRRORED_HEADERS: [&str; 3] = [VERSION_HEADER, "mcp-method", "mcp-name"];
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) struct Bridge {
    agents: Agents,
    service: StreamableHttpService<Handler, NeverSessionManager>,
}

impl Bridge {
    pub(super) fn new(agents: Agents) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // The host and the size were checked on the way here.
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX);
        let served = agents.clone();
        let handler = move || Ok(Handler::new(served.clone()));
        Self { agents, service: StreamableHttpService::new(handler, Arc::default(), config) }
    }

    pub(super) async fn answer(
        &self,
        Request { id, method, mut params }: Request,
        headers: &HeaderMap,
        caller: Caller,
        address: Option<IpAddr>,
    ) -> Result<HttpResponse, Refusal> {
        // `initialize` negotiates in its body, whatever a header says.
        let negotiates = method == "initialize";
        // rmcp would take it for a handshake even in the revision that has none.
        if negotiates
            && let Some(meta) = params.remove("_meta")
            && meta[VERSION_KEY] == ProtocolVersion::V_2026_07_28.as_str()
        {
            let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None);
            return Ok(
                HttpResponse::NotFound().json(Response::new(Some(&id), Outcome::Error(error)))
            );
        }
        if !negotiates && let Err(error) = check_version(headers, &params) {
            return Err(Refusal::BadMessage { id: Some(id), error });
        }
        let arguments = if method == "tools/call" { take_arguments(&mut params) } else { None };
        let exchange = Arc::new(Exchange::new(caller, address, arguments));
        if method == "tools/call" && is_plain(headers, &params) {
            let tool = params["name"].as_str().unwrap_or_default().to_owned();
            let error = exchange.call(&self.agents, tool).await.err();
            let outcome = error.map_or(Outcome::Result(json!({})), |it| Outcome::Error(json!(it)));
            return respond(&id, &exchange, StatusCode::OK, outcome);
        }

        let mut stand_in = http::Request::post("/")
            .header("host", "localhost")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .extension(exchange.clone());
        for (name, value) in headers {
            if !negotiates && MIRRORED_HEADERS.contains(&name.as_str()) {
                stand_in = stand_in.header(name.as_str(), value.as_bytes());
            }
        }
        let message = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params});
        let stand_in = stand_in.body(Full::new(Bytes::from(message.to_string())));

        let (head, body) =
            Box::pin(self.service.handle(stand_in.map_err(fault)?)).await.into_parts();
        let Ok(body) = body.collect().await.map(|body| body.to_bytes());
        let status = StatusCode::from_u16(head.status.as_u16()).map_err(fault)?;
        let outcome = match serde_json::from_slice(&body).map_err(fault)? {
            Reply { result: Some(result), .. } => Outcome::Result(result),
            Reply { error, .. } => Outcome::Error(error.ok_or_else(|| fault("no outcome"))?),
        };
        respond(&id, &exchange, status, outcome)
    }
}

#[derive(Deserialize)]
struct Reply {
    result: Option<Value>,
    error: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    content: [Text<'a>; 1],
    structured_content: &'a RawValue,
    is_error: bool,
    /// What else the revision has in a result.
    #[serde(flatten)]
    frame: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct Text<'a> {
    text: &'a str,
}

fn respond(
    id: &RawValue,
    exchange: &Exchange,
    status: StatusCode,
    outcome: Outcome<Value>,
) -> Result<HttpResponse, Refusal> {
    if exchange.found_site_busy() {
        return Err(Refusal::Outage(Outage::Busy));
    }
    let (mut frame, answer) = match (outcome, exchange.result()) {
        (Outcome::Result(Value::Object(frame)), Some(answer)) => (frame, answer),
        (outcome, _) => {
            return Ok(HttpResponse::build(status).json(Response::new(Some(id), outcome)));
        }
    };
    frame.retain(|key, _| key != "content" && key != "isError");
    let result = ToolResult {
        content: [Text { text: answer.text().get() }],
        structured_content: answer.text(),
        is_error: answer.is_error,
        frame,
    };
    Ok(HttpResponse::build(status).json(Response::new(Some(id), Outcome::Result(result))))
}

/// Revisions with a handshake repeat nothing in headers, and add nothing to a tool's result.
fn is_plain(headers: &HeaderMap, params: &Map<String, Value>) -> bool {
    let has_handshake = |named: &HeaderValue| {
        VERSIONS.iter().any(|version| version.has_initialize() && named == version.as_str())
    };
    headers.get_all(VERSION_HEADER).all(has_handshake)
        && params.get("_meta").is_none_or(|meta| meta.get(VERSION_KEY).is_none())
}

/// rmcp checks a version in `_meta`, but answers one that is only in the header with plain text.
fn check_version(headers: &HeaderMap, params: &Map<String, Value>) -> Result<(), ErrorData> {
    let Some(header) = headers.get(VERSION_HEADER) else {
        return Ok(());
    };
    let is_known = |version: &ProtocolVersion| header == version.as_str();
    let is_in_meta = params.get("_meta").is_some_and(|meta| meta[VERSION_KEY].is_string());
    if VERSIONS.iter().any(is_known) || (is_in_meta && header.to_str().is_ok()) {
        return Ok(());
    }
    let requested = String::from_utf8_lossy(header.as_bytes());
    Err(ErrorData::new(
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        "Unsupported protocol version",
        Some(json!({"requested": requested, "supported": VERSIONS})),
    ))
}

/// Leaves `params` in a shape that rmcp cannot refuse, so that every call reaches the log.
/// A name that is not a string becomes one that no tool has.
fn take_arguments(params: &mut Map<String, Value>) -> Option<Value> {
    let arguments = params.remove("arguments").filter(|arguments| !arguments.is_null());
    params.retain(|key, value| match key.as_str() {
        "name" => value.is_string(),
        "_meta" => value.is_object(),
        _ => false,
    });
    params.entry("name").or_insert_with(|| "".into());
    arguments
}

fn fault(error: impl std::fmt::Display) -> Refusal {
    tracing::error!(%error, "the exchange with rmcp failed");
    Refusal::Outage(Outage::Fault)
}
