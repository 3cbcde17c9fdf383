//! Why a sign-in through a provider did not succeed.

use actix_web::http::StatusCode;
use synapse_core::Error;

use crate::outage::Outage;
use crate::page::ErrorPage;
use crate::request::Repeated;

pub(super) enum Failure {
    /// The provider could not be asked, or its answer is not to be believed.
    Provider(String),
    /// The provider or this site does not let the person in.
    Refused(String),
    Other(ErrorPage),
}

impl Failure {
    /// The library's errors keep what went wrong in their sources.
    pub(super) fn at(step: &str, error: &dyn std::error::Error) -> Self {
        let chain = std::iter::successors(Some(error), |error| error.source());
        let causes: Vec<_> = chain.map(ToString::to_string).collect();
        Self::Provider(format!("{step}: {}", causes.join(": ")))
    }

    /// The status and the reason, unless the failure has a page of its own.
    pub(super) fn explain(self) -> Result<(StatusCode, String), ErrorPage> {
        // Some of it is the provider's own text.
        const MOST_CHARACTERS: usize = 600;
        let (status, reason) = match self {
            Self::Provider(reason) => (StatusCode::BAD_GATEWAY, reason),
            Self::Refused(reason) => (StatusCode::FORBIDDEN, reason),
            Self::Other(page) => return Err(page),
        };
        Ok((status, reason.chars().take(MOST_CHARACTERS).collect()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match Outage::is_behind(&error) {
            true => Self::Other(error.into()),
            false => Self::Refused(error.to_string()),
        }
    }
}

impl From<Repeated> for Failure {
    fn from(repeated: Repeated) -> Self {
        Self::Other(repeated.into())
    }
}
