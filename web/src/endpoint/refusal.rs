//! The ways in which a request ends before it has a result.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use rmcp::ErrorData;
use serde_json::json;

use super::message::{Id, Outcome, Response};
use crate::outage::Outage;
use crate::request::BodyError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("The Host header is neither the site's public URL nor one of its host_aliases.")]
    UnknownHost,
    #[error("This Origin is not among the allowed_origins of the site's OAuth Settings.")]
    ForeignOrigin,
    #[error("Send a valid token in the Authorization header.")]
    Unauthorized { challenge: String },
    #[error("This endpoint takes only POST. It has no sessions and no event stream.")]
    NotPost,
    #[error(transparent)]
    Body(BodyError),
    #[error("{error}")]
    BadMessage { id: Option<Id>, error: ErrorData },
    #[error(transparent)]
    Outage(Outage),
}

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::UnknownHost | Self::ForeignOrigin => StatusCode::FORBIDDEN,
            Self::Unauthorized { .. } => StatusCode::UNAUTHORIZED,
            Self::NotPost => StatusCode::METHOD_NOT_ALLOWED,
            Self::Body(BodyError::TooLarge(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Body(_) | Self::BadMessage { .. } => StatusCode::BAD_REQUEST,
            Self::Outage(outage) => outage.status(),
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        match self {
            Self::BadMessage { id, error } => {
                return response.json(Response::new(id.as_deref(), Outcome::Error(error)));
            }
            Self::Unauthorized { challenge } => {
                response.insert_header((header::WWW_AUTHENTICATE, challenge.as_str()));
            }
            Self::NotPost => {
                response.insert_header((header::ALLOW, "POST"));
            }
            Self::Outage(outage) => outage.advise_retry(&mut response),
            _ => {}
        }
        // Not JSON-RPC: a client should act on the status, and a person on the sentence.
        response.json(json!({"message": self.to_string()}))
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Outage(outage) => Self::Outage(outage),
            error => Self::Body(error),
        }
    }
}

impl From<synapse_core::Error> for Refusal {
    fn from(error: synapse_core::Error) -> Self {
        Self::Outage(Outage::report(error))
    }
}
