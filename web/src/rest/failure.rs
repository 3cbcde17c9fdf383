//! Failures, with the statuses and names of exceptions by which Frappe's clients tell them apart.

use std::fmt;

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use serde_json::json;
use synapse_core::{Json, Object};

use super::reply::CALL_ID;
use crate::endpoint::Refusal;
use crate::outage::Outage;
use crate::request::BodyError;

const INVALID: StatusCode = StatusCode::EXPECTATION_FAILED;

/// A call's `code`, words of its message, and what they come to. The first that fits counts.
/// Frappe has more exceptions than there are codes, and clients act on these.
const EXCEPTIONS: [(&str, &str, StatusCode, &str); 18] = [
    ("not_granted", "", StatusCode::FORBIDDEN, "PermissionError"),
    ("not_permitted", "", StatusCode::FORBIDDEN, "PermissionError"),
    // Not 202, after which a client would go on as if the change had been made.
    ("approval_required", "", StatusCode::FORBIDDEN, "ApprovalRequiredError"),
    ("not_found", "", StatusCode::NOT_FOUND, "DoesNotExistError"),
    ("limit_exceeded", "", StatusCode::TOO_MANY_REQUESTS, "TooManyRequestsError"),
    ("conflict", "is not as expected", INVALID, "TimestampMismatchError"),
    ("conflict", "it must be unique", INVALID, "UniqueValidationError"),
    ("conflict", "idempotency", StatusCode::UNPROCESSABLE_ENTITY, "IdempotencyError"),
    ("conflict", "", StatusCode::CONFLICT, "DuplicateEntryError"),
    ("invalid_document", "needs a value for", INVALID, "MandatoryError"),
    ("invalid_document", "is not the name of any", INVALID, "LinkValidationError"),
    ("invalid_document", "link to it", INVALID, "LinkExistsError"),
    ("invalid_document", "is submitted, so this cannot change", INVALID, "UpdateAfterSubmitError"),
    ("invalid_document", "docstatus: it cannot go", INVALID, "DocstatusTransitionError"),
    ("invalid_document", "is a draft, and only a submitted", INVALID, "DocstatusTransitionError"),
    ("invalid_document", "", INVALID, "ValidationError"),
    ("invalid_arguments", "has no field", INVALID, "DataError"),
    ("invalid_arguments", "", INVALID, "ValidationError"),
];

/// Why a request comes to no call of a real tool.
#[derive(Debug, thiserror::Error)]
pub(super) enum Malformed {
    #[error("{0}")]
    Request(String),
    #[error("This path takes only {0}.")]
    Verb(&'static str),
    #[error(transparent)]
    Body(#[from] BodyError),
}

impl Malformed {
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self::Request(problem.into())
    }
}

#[derive(Debug)]
pub(super) struct Failure {
    status: StatusCode,
    exception: &'static str,
    message: String,
    /// `code` and `call_id`, and whatever else the call answered, such as where to approve it.
    details: Box<Object>,
    advice: Advice,
}

#[derive(Debug)]
enum Advice {
    None,
    Verbs(&'static str),
    Outage(Outage),
}

impl Failure {
    fn new(status: StatusCode, exception: &'static str, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { status, exception, message, details: Box::default(), advice: Advice::None }
    }

    /// Frappe takes a request without a token for a guest's, and refuses it as such.
    pub(super) fn unknown_caller(has_token: bool) -> Self {
        let message = "Send a valid token, as in `Authorization: token key:secret`.";
        match has_token {
            true => Self::new(StatusCode::UNAUTHORIZED, "AuthenticationError", message),
            false => Self::new(StatusCode::FORBIDDEN, "PermissionError", message),
        }
    }

    pub(super) fn of_call(answer: Json) -> Self {
        let message = answer["error"].as_str().unwrap_or_default();
        let known = EXCEPTIONS
            .iter()
            .find(|(code, words, ..)| answer["code"] == *code && message.contains(words));
        let mut failure = match known {
            Some(&(_, _, status, exception)) => Self::new(status, exception, message),
            None => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "ServerError", message),
        };
        if let Json::Object(answer) = answer {
            let is_detail = |(key, _): &(String, Json)| key != "success" && key != "error";
            failure.details.extend(answer.into_iter().filter(is_detail));
        }
        failure
    }

    /// The status that HTTP has for it, unless the gate refused the call before that.
    pub(super) fn because(self, malformed: &Malformed) -> Self {
        match malformed {
            _ if self.status != INVALID => self,
            Malformed::Request(_) => self,
            Malformed::Verb(verbs) => Self {
                status: StatusCode::METHOD_NOT_ALLOWED,
                advice: Advice::Verbs(verbs),
                ..self
            },
            Malformed::Body(BodyError::TooLarge(_)) => {
                Self { status: StatusCode::PAYLOAD_TOO_LARGE, ..self }
            }
            Malformed::Body(_) => Self { status: StatusCode::BAD_REQUEST, ..self },
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "frappe.exceptions.{}: {}", self.exception, self.message)
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        match self.advice {
            Advice::Verbs(verbs) => _ = response.insert_header((header::ALLOW, verbs)),
            Advice::Outage(outage) => outage.advise_retry(&mut response),
            Advice::None => {}
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.insert_header((header::WWW_AUTHENTICATE, "Bearer error=\"invalid_token\""));
        }
        if let Some(id) = self.details.get("call_id").and_then(Json::as_str) {
            response.insert_header((CALL_ID, id));
        }
        // Clients show these as HTML, and a message can quote anybody's text.
        let html = self.message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let shown = json!({"message": html, "title": "Message", "indicator": "red"});
        let mut body = json!({
            "exc_type": self.exception,
            "exception": format!("frappe.exceptions.{}: {html}", self.exception),
            // Some clients take an answer for a failure only if it has a traceback.
            "exc": json!([format!("{}: {html}", self.exception)]).to_string(),
            "_server_messages": json!([shown.to_string()]).to_string(),
            "error": self.message,
        });
        self.details.iter().for_each(|(key, value)| body[key] = value.clone());
        response.json(body)
    }
}

impl From<Outage> for Failure {
    fn from(outage: Outage) -> Self {
        Self { advice: Advice::Outage(outage), ..Self::new(outage.status(), "ServerError", outage) }
    }
}

impl From<synapse_core::Error> for Failure {
    fn from(error: synapse_core::Error) -> Self {
        Outage::report(error).into()
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Outage(outage) => outage.into(),
            _ => Self::new(refusal.status_code(), "PermissionError", refusal),
        }
    }
}
