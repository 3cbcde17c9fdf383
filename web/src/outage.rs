//! The site itself could not answer. Pages, OAuth and the endpoint each word this in their own way.

use actix_web::HttpResponseBuilder;
use actix_web::http::{StatusCode, header};
use synapse_core::{Error, ErrorKind};

const RETRY_AFTER_SECONDS: i64 = 5;

/// Holds no details, so none can reach the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Outage {
    #[error("The site is busy. Try again in a moment.")]
    Busy,
    #[error("The site had an internal fault.")]
    Fault,
    #[error(
        "The database was lost while saving. Check whether the change is there before you repeat it."
    )]
    Unconfirmed,
}

impl Outage {
    /// Whether the site failed, as opposed to saying no.
    pub(crate) fn is_behind(error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Busy | ErrorKind::Unconfirmed | ErrorKind::Internal)
    }

    /// Tells the operator what the caller is not told.
    pub(crate) fn report(error: Error) -> Self {
        if error.kind() == ErrorKind::Busy {
            tracing::warn!(detail = error.detail(), "{error}");
            return Self::Busy;
        }
        tracing::error!(detail = error.detail(), "{error}");
        if error.kind() == ErrorKind::Unconfirmed { Self::Unconfirmed } else { Self::Fault }
    }

    pub(crate) fn status(self) -> StatusCode {
        match self {
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Fault | Self::Unconfirmed => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    pub(crate) fn advise_retry(self, response: &mut HttpResponseBuilder) {
        if self == Self::Busy {
            response.insert_header((header::RETRY_AFTER, RETRY_AFTER_SECONDS));
        }
    }
}
