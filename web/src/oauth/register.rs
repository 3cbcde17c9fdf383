//! Dynamic client registration (RFC 7591).

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use sea_orm::EntityTrait;
use serde::Serialize;
use serde_json::Value;
use synapse_core::{Site, Tx, secret};

use super::client::Client;
use super::error::OAuthError;
use super::{AUTH_METHODS, GRANT_TYPES, Scope, drop_unused_clients, redirect_uri, settings};
use crate::request::{BodyError, client_address, json, read_body};
use crate::tables::{client, now};
use crate::throttle::{Throttle, Throttled};

const MAX_BODY_BYTES: usize = 16 * 1024;
pub(super) const MAX_REDIRECT_URIS: usize = 10;
const MAX_NAME_CHARS: usize = 100;

/// What was accepted of a client's description. Whatever we do not support is left out.
#[derive(Serialize)]
struct Metadata<'a> {
    redirect_uris: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_name: Option<&'a str>,
    token_endpoint_auth_method: &'a str,
    grant_types: Vec<&'static str>,
    response_types: [&'static str; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<&'static str>,
}

#[derive(Serialize)]
struct Registration<'a> {
    client_id: String,
    client_id_issued_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret: Option<String>,
    /// Zero means never.
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret_expires_at: Option<i64>,
    #[serde(flatten)]
    metadata: Metadata<'a>,
}

pub(super) async fn register(
    site: Data<Site>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, OAuthError> {
    if !settings(&site).await?.enable_dynamic_client_registration {
        return Err(OAuthError::SwitchedOff);
    }
    let body = read_body(&request, body, MAX_BODY_BYTES).await.map_err(|error| match error {
        BodyError::Outage(outage) => OAuthError::Outage(outage),
        error => invalid(error),
    })?;
    let description = json::parse(&body, 0).map_err(|_| invalid("The body must be JSON."))?;
    let metadata = Metadata::accept(&description)?;
    let confidential = metadata.token_endpoint_auth_method != "none";
    let registration = Registration {
        client_id: secret::generate(),
        client_id_issued_at: now(),
        client_secret: confidential.then(secret::generate),
        client_secret_expires_at: confidential.then_some(0),
        metadata,
    };

    let throttle = &Throttle::registrations_from(client_address(&site, &request));
    let Registration { client_id, client_secret, metadata, .. } = &registration;
    let row = Client::row(
        client_id,
        metadata.client_name,
        &metadata.redirect_uris,
        client_secret.as_deref(),
    );
    let work = async move |tx: &mut Tx| {
        let spent = throttle.spend(tx.db()).await?;
        if spent.is_ok() {
            client::Entity::insert(row).exec_without_returning(tx.db()).await?;
            drop_unused_clients(tx.db()).await?;
        }
        Ok(spent)
    };
    if let Err(Throttled { retry_after_seconds }) = site.transact(work).await? {
        return Err(OAuthError::TooManyRequests { retry_after_seconds });
    }
    Ok(HttpResponse::Created().json(registration))
}

impl<'a> Metadata<'a> {
    fn accept(description: &'a Value) -> Result<Self, OAuthError> {
        if !description.is_object() {
            return Err(invalid("The body must be a JSON object."));
        }
        let method = text(description, "token_endpoint_auth_method")?;
        let method = method.unwrap_or("client_secret_basic");
        if !AUTH_METHODS.contains(&method) {
            let known = AUTH_METHODS.join(", ");
            return Err(invalid(format!("token_endpoint_auth_method must be one of {known}.")));
        }
        Ok(Self {
            redirect_uris: redirect_uris(&description["redirect_uris"])?,
            client_name: client_name(text(description, "client_name")?)?,
            token_endpoint_auth_method: method,
            grant_types: grant_types(&description["grant_types"])?,
            response_types: ["code"],
            scope: description["scope"].as_str().and_then(Scope::requested).map(Scope::as_str),
        })
    }
}

pub(super) fn redirect_uris(list: &Value) -> Result<Vec<&str>, OAuthError> {
    let uris = texts(list).filter(|uris| (1..=MAX_REDIRECT_URIS).contains(&uris.len()));
    let uris = uris.ok_or_else(|| {
        let problem = format!("redirect_uris must list 1 to {MAX_REDIRECT_URIS} URIs.");
        OAuthError::InvalidRedirectUri(problem)
    })?;
    for (index, uri) in uris.iter().enumerate() {
        redirect_uri::inspect(uri).map_err(|rule| {
            OAuthError::InvalidRedirectUri(format!("redirect_uris[{index}] {rule}."))
        })?;
    }
    Ok(uris)
}

pub(super) fn client_name(name: Option<&str>) -> Result<Option<&str>, OAuthError> {
    let name = name.unwrap_or_default().trim();
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(invalid(format!("client_name may have at most {MAX_NAME_CHARS} characters.")));
    }
    // These could rearrange the words around the name, on the consent page or in a terminal.
    let reorders = |c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if name.chars().any(|c| c.is_control() || reorders(c)) {
        return Err(invalid("client_name may not have control characters."));
    }
    Ok(Some(name).filter(|name| !name.is_empty()))
}

fn grant_types(list: &Value) -> Result<Vec<&'static str>, OAuthError> {
    if list.is_null() {
        return Ok(GRANT_TYPES.to_vec());
    }
    let asked = texts(list).ok_or_else(|| invalid("grant_types must be a list of strings."))?;
    let wanted = |grant: &&str| *grant == "authorization_code" || asked.contains(grant);
    Ok(GRANT_TYPES.into_iter().filter(wanted).collect())
}

fn text<'a>(description: &'a Value, field: &str) -> Result<Option<&'a str>, OAuthError> {
    match &description[field] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        _ => Err(invalid(format!("{field} must be a string."))),
    }
}

fn texts(list: &Value) -> Option<Vec<&str>> {
    list.as_array()?.iter().map(Value::as_str).collect()
}

fn invalid(problem: impl ToString) -> OAuthError {
    OAuthError::InvalidClientMetadata(problem.to_string())
}
