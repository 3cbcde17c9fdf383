//! REST in Frappe's shapes: a second door to the tools, and so to their gate and their log.
//!
//! `resource` or `methods` turns a request into the `plan` of one call, and `reply` words its
//! answer. A request that makes no sense becomes a call too, which is refused and logged.

mod failure;
mod methods;
mod openapi;
mod parameters;
mod plan;
mod reply;
mod resource;

use actix_web::http::header::AUTHORIZATION;
use actix_web::web::{self, Data, Payload, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;
use synapse_mcp::{Agents, Caller};

use self::failure::{Failure, Malformed};
use self::parameters::Parameters;
use self::plan::Plan;
use crate::admission::Place;
use crate::endpoint::{Endpoint, identify};
use crate::request::{BodyError, authorization, client_address, read_body};

const RESOURCES: &str = "/api/resource/";
const METHODS: &str = "/api/method/";

/// After the endpoint's routes, one of which is among the methods.
pub(crate) fn routes(config: &mut ServiceConfig) {
    config.service(web::resource("/api/openapi.json").get(openapi::document));
    for prefix in [RESOURCES, METHODS] {
        config.service(web::resource(format!("{prefix}{{tail:.*}}")).to(answer));
    }
}

/// The body is not read until the caller is known.
async fn answer(
    endpoint: Data<Endpoint>,
    agents: Data<Agents>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, Failure> {
    endpoint.check_origin(&request).await?;
    let caller = admit(&agents, &request).await?;
    let address = client_address(agents.site(), &request);
    match plan(&agents, &request, body).await {
        Ok(Plan { tool, arguments, shape }) => {
            let answer = agents.call_unlisted(caller, address, tool.into(), arguments.into());
            reply::to(answer.await?, &shape, request.path().starts_with(RESOURCES))
        }
        Err(Malformed::Body(BodyError::Outage(outage))) => Err(outage.into()),
        Err(malformed) => {
            let line = format!("{} {}", request.method(), request.path());
            let arguments = json!({"request": line, "problem": malformed.to_string()});
            let answer = agents.call_unlisted(caller, address, "rest_malformed".into(), arguments);
            Err(Failure::of_call(answer.await?.body).because(&malformed))
        }
    }
}

/// Takes what the endpoint takes and, as Frappe does, an API token as a Basic login.
async fn admit(agents: &Agents, request: &HttpRequest) -> Result<Caller, Failure> {
    let login = authorization(request, "Basic").and_then(|login| BASE64.decode(login).ok());
    let caller = match login {
        Some(login) => agents.admit_api_token(&String::from_utf8_lossy(&login)).await?,
        None => identify(agents, request).await?,
    };
    let unknown = || Failure::unknown_caller(request.headers().contains_key(AUTHORIZATION));
    Ok(Place::of(request).give_to_agent(caller.ok_or_else(unknown)?)?)
}

async fn plan(agents: &Agents, request: &HttpRequest, body: Payload) -> Result<Plan, Malformed> {
    let body = read_body(request, body, agents.site().options().max_body_bytes).await?;
    let body = parameters::of_body(request, &body)?;
    let query = Parameters::of_query(request)?;
    let (verb, path) = (request.method(), request.uri().path());
    match path.strip_prefix(RESOURCES) {
        Some(tail) => resource::plan(verb, tail, query, body),
        None => methods::plan(verb, path.trim_start_matches(METHODS), query.with(body)?),
    }
}
