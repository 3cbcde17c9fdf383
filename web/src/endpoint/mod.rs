//! The MCP endpoint: Streamable HTTP without sessions, one message in and one out.
//!
//! A request passes `origin`, then `credential`, and is read by `message`. `bridge` hands it to
//! rmcp, which knows the protocol's revisions and calls `handler` for the tools.

mod bridge;
mod credential;
mod handler;
mod message;
mod origin;
mod refusal;

use actix_web::http::{Method, header};
use actix_web::middleware::DefaultHeaders;
use actix_web::web::{self, Data, Payload, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use synapse_mcp::Agents;

use self::bridge::Bridge;
pub(crate) use self::credential::identify;
use self::message::Message;
use self::origin::KnownHosts;
pub(crate) use self::refusal::Refusal;
use crate::cors;
use crate::request::{client_address, read_body};

/// The path of the MCP endpoint.
pub const ENDPOINT_PATH: &str = "/mcp";

/// The second is where clients of Synapse for Frappe expect it.
pub(crate) const ENDPOINT_PATHS: [&str; 2] = [ENDPOINT_PATH, "/api/method/synapse.mcp.handle_mcp"];

pub(crate) struct Endpoint {
    agents: Agents,
    hosts: KnownHosts,
    bridge: Bridge,
}

impl Endpoint {
    pub(crate) fn new(agents: Agents) -> Self {
        Self { hosts: KnownHosts::of(agents.site()), bridge: Bridge::new(agents.clone()), agents }
    }

    /// Whether the request is meant for this site, and comes from no foreign page.
    pub(crate) async fn check_origin(&self, request: &HttpRequest) -> Result<(), Refusal> {
        self.hosts.check(request)?;
        origin::check(self.agents.site(), request).await
    }
}

pub(crate) fn routes(config: &mut ServiceConfig) {
    for path in ENDPOINT_PATHS {
        let handler = move |endpoint, request, body| receive(endpoint, path, request, body);
        let vary = DefaultHeaders::new().add((header::VARY, "Origin"));
        config.service(web::resource(path).to(handler).wrap(vary));
    }
}

/// A page that is let in may read refusals too: the 401 tells it where to sign in.
async fn receive(
    endpoint: Data<Endpoint>,
    path: &str,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, Refusal> {
    endpoint.check_origin(&request).await?;
    let response = if cors::is_preflight(&request) {
        cors::preflight().await
    } else {
        answer(&endpoint, path, &request, body).await.unwrap_or_else(HttpResponse::from_error)
    };
    Ok(cors::share(&request, response))
}

/// The body is not read until the caller is known.
async fn answer(
    endpoint: &Endpoint,
    path: &str,
    request: &HttpRequest,
    body: Payload,
) -> Result<HttpResponse, Refusal> {
    let site = endpoint.agents.site();
    let caller = credential::admit(&endpoint.agents, request, path).await?;
    if request.method() != Method::POST {
        return Err(Refusal::NotPost);
    }
    let message = Message::parse(&read_body(request, body, site.options().max_body_bytes).await?)?;
    match message {
        Message::Notification => Ok(HttpResponse::Accepted().finish()),
        Message::Request(call) => {
            let address = client_address(site, request);
            endpoint.bridge.answer(call, request.headers(), caller, address).await
        }
    }
}
