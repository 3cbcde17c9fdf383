//! Who is calling. Only the `Authorization` header says; never a cookie or the query.

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;
use synapse_core::Result;
use synapse_mcp::{Agents, Caller};

use super::refusal::Refusal;
use crate::admission::Place;
use crate::oauth;
use crate::request::authorization;

pub(super) async fn admit(
    agents: &Agents,
    request: &HttpRequest,
    path: &str,
) -> Result<Caller, Refusal> {
    if let Some(caller) = identify(agents, request).await? {
        return Place::of(request).give_to_agent(caller).map_err(Refusal::Outage);
    }
    let site = agents.site();
    let settings = oauth::settings(site).await?;
    let token_sent = request.headers().contains_key(AUTHORIZATION);
    let challenge = oauth::challenge(site.public_url(), &settings, path, token_sent);
    Err(Refusal::Unauthorized { challenge })
}

pub(crate) async fn identify(agents: &Agents, request: &HttpRequest) -> Result<Option<Caller>> {
    // An API token is `key:secret`, and an OAuth token has no colon.
    match (authorization(request, "Bearer"), authorization(request, "token")) {
        (Some(token), _) if !token.contains(':') => {
            match oauth::find_access_token(agents.site(), token).await? {
                Some(grant) => agents.admit_oauth(grant).await,
                None => Ok(None),
            }
        }
        (Some(token), _) | (_, Some(token)) => agents.admit_api_token(token).await,
        (None, None) => Ok(None),
    }
}
