//! The consent page, and what follows from the person's decision.

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use askama::Template;
use synapse_core::Site;

use super::authorization_request::{Arrival, AuthorizationRequest};
use super::error::OAuthError;
use super::metadata_document::DocumentUrl;
use super::redirect_uri::Destination;
use super::{Scope, authorization_code};
use crate::page::{PageResult, render};
use crate::sign_in::{Session, Submission};

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentView<'a> {
    base: &'a str,
    session: &'a Session,
    client_name: &'a str,
    /// The host of the client's metadata document, if it has one.
    publisher: Option<&'a str>,
    destination: &'a Destination,
    asks_to_write: bool,
    /// The form posts to the request's own URL, and its CSRF token is good for no other.
    action: &'a str,
}

pub(super) async fn ask(site: Data<Site>, http: HttpRequest) -> PageResult {
    let request = match AuthorizationRequest::identify(&site, &http).await? {
        Arrival::SignedIn(request) => request,
        Arrival::ToLogin(response) => return Ok(response),
    };
    let terms = match request.terms() {
        Ok(terms) => terms,
        Err(error) => return Ok(request.refuse(&error)),
    };
    let view = ConsentView {
        base: site.public_url(),
        session: &request.session,
        client_name: request.client.name.as_deref().unwrap_or("An unnamed app"),
        publisher: request.document.as_ref().map(DocumentUrl::host),
        destination: &request.destination,
        asks_to_write: terms.scope == Scope::ReadWrite,
        action: &request.path(),
    };
    Ok(render(HttpResponse::Ok(), &view))
}

pub(super) async fn decide(site: Data<Site>, http: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &http, body).await?;
    let request = match AuthorizationRequest::identify(&site, &http).await? {
        Arrival::SignedIn(request) => request,
        Arrival::ToLogin(response) => return Ok(response),
    };
    let form = submission.verify(&request.session.csrf_token(&request.path()))?;
    let mut terms = match request.terms() {
        Ok(terms) => terms,
        Err(error) => return Ok(request.refuse(&error)),
    };
    if form.get("decision")? != Some("allow") {
        return Ok(request.refuse(&OAuthError::AccessDenied));
    }
    if form.get("allow_write")?.is_none() {
        terms.scope = Scope::Read;
    }
    let code = authorization_code::issue(&site, &request, &terms).await?;
    Ok(request.grant(&code))
}
