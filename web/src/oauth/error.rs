//! Errors as OAuth words them: a code for the program, and a sentence for its author.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use serde_json::json;

use crate::outage::Outage;
use crate::request::{BodyError, Params, Repeated};

/// No description repeats what the client sent, so none can leak a secret or carry markup.
#[derive(Debug, thiserror::Error)]
pub(super) enum OAuthError {
    #[error("{0}")]
    InvalidRequest(String),
    #[error("The client is unknown, or its secret is missing or wrong.")]
    InvalidClient,
    #[error("{0}")]
    InvalidGrant(&'static str),
    #[error("None of the requested scopes was granted.")]
    InvalidScope,
    #[error("resource must be the URL of this site's MCP endpoint.")]
    InvalidTarget,
    #[error("grant_type must be authorization_code or refresh_token.")]
    UnsupportedGrantType,
    #[error("response_type must be code.")]
    UnsupportedResponseType,
    #[error("The user did not allow access.")]
    AccessDenied,
    #[error("{0}")]
    InvalidRedirectUri(String),
    #[error("{0}")]
    InvalidClientMetadata(String),
    #[error("This is switched off in the site's OAuth Settings.")]
    SwitchedOff,
    #[error("Too many registrations from this address.")]
    TooManyRequests { retry_after_seconds: i64 },
    #[error(transparent)]
    Outage(Outage),
}

impl OAuthError {
    pub(super) fn code(&self) -> &'static str {
        match self {
            Self::InvalidRequest(_) => "invalid_request",
            Self::InvalidClient => "invalid_client",
            Self::InvalidGrant(_) => "invalid_grant",
            Self::InvalidScope => "invalid_scope",
            Self::InvalidTarget => "invalid_target",
            Self::UnsupportedGrantType => "unsupported_grant_type",
            Self::UnsupportedResponseType => "unsupported_response_type",
            Self::AccessDenied => "access_denied",
            Self::InvalidRedirectUri(_) => "invalid_redirect_uri",
            Self::InvalidClientMetadata(_) => "invalid_client_metadata",
            Self::SwitchedOff => "not_found",
            Self::TooManyRequests { .. } => "too_many_requests",
            Self::Outage(Outage::Busy) => "temporarily_unavailable",
            Self::Outage(Outage::Fault | Outage::Unconfirmed) => "server_error",
        }
    }
}

impl ResponseError for OAuthError {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::InvalidClient => StatusCode::UNAUTHORIZED,
            Self::SwitchedOff => StatusCode::NOT_FOUND,
            Self::TooManyRequests { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Outage(outage) => outage.status(),
            _ => StatusCode::BAD_REQUEST,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        match self {
            Self::InvalidClient => {
                response.insert_header((header::WWW_AUTHENTICATE, r#"Basic realm="Synapse""#));
            }
            Self::TooManyRequests { retry_after_seconds } => {
                response.insert_header((header::RETRY_AFTER, *retry_after_seconds));
            }
            Self::Outage(outage) => outage.advise_retry(&mut response),
            _ => {}
        }
        response.json(json!({"error": self.code(), "error_description": self.to_string()}))
    }
}

impl From<synapse_core::Error> for OAuthError {
    fn from(error: synapse_core::Error) -> Self {
        Self::Outage(Outage::report(error))
    }
}

impl From<sea_orm::DbErr> for OAuthError {
    fn from(error: sea_orm::DbErr) -> Self {
        synapse_core::Error::from(error).into()
    }
}

impl From<Repeated> for OAuthError {
    fn from(error: Repeated) -> Self {
        Self::InvalidRequest(error.to_string())
    }
}

impl From<BodyError> for OAuthError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Outage(outage) => Self::Outage(outage),
            error => Self::InvalidRequest(error.to_string()),
        }
    }
}

impl Params {
    pub(super) fn require(&self, name: &'static str) -> Result<&str, OAuthError> {
        self.get(name)?.ok_or_else(|| OAuthError::InvalidRequest(format!("{name} is required.")))
    }
}
