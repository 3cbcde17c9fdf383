//! The token endpoint.

use actix_web::web::{Data, Payload};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use synapse_core::Site;

use super::client::Client;
use super::error::OAuthError;
use super::{authorization_code, refresh_token, resource};
use crate::request::Params;

pub(super) async fn exchange(
    site: Data<Site>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, OAuthError> {
    let form = read_form(&request, body).await?;
    let client = Client::authenticate(site.db(), &request, &form).await?;
    resource::check(site.public_url(), &form)?;
    let tokens = match form.require("grant_type")? {
        "authorization_code" => authorization_code::exchange(&site, &client, &form).await?,
        "refresh_token" => refresh_token::exchange(&site, &client, &form).await?,
        _ => return Err(OAuthError::UnsupportedGrantType),
    };
    Ok(HttpResponse::Ok().json(tokens))
}

/// Checks the type so that a client that posts JSON is told so, and not that it is unknown.
pub(super) async fn read_form(request: &HttpRequest, body: Payload) -> Result<Params, OAuthError> {
    const FORM: &str = "application/x-www-form-urlencoded";
    if !request.content_type().eq_ignore_ascii_case(FORM) {
        return Err(OAuthError::InvalidRequest(format!("The body must be {FORM}.")));
    }
    Ok(Params::from_form(request, body).await?)
}
