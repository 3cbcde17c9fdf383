//! How the desk fails: with a page inside the frame, or with JSON for a script that asked for it.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, ResponseError};
use askama::Template;
use serde_json::json;
use synapse_core::{Error, ErrorKind, Site};

use super::{Frame, Visit};
use crate::outage::Outage;
use crate::page::{self, ErrorPage};
use crate::sign_in::redirect_to_login;

pub(super) type DeskResult<T = HttpResponse> = Result<T, DeskError>;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum DeskError {
    #[error("You are no longer signed in, so nothing was changed. Sign in and try again.")]
    SignedOut,
    /// The engine said no, in words meant for the user.
    #[error(transparent)]
    Refused(Error),
    #[error(transparent)]
    Page(#[from] ErrorPage),
}

impl From<Error> for DeskError {
    fn from(error: Error) -> Self {
        if Outage::is_behind(&error) { Self::Page(error.into()) } else { Self::Refused(error) }
    }
}

/// A refusal, as the status and the words with which a form comes back. An outage stays an error.
pub(super) fn refusal(error: Error) -> DeskResult<(HttpResponseBuilder, String)> {
    match DeskError::from(error) {
        refused @ DeskError::Refused(_) => {
            Ok((HttpResponseBuilder::new(refused.status_code()), refused.to_string()))
        }
        outage => Err(outage),
    }
}

pub(super) fn is_from_script(request: &HttpRequest) -> bool {
    request.headers().get(header::ACCEPT).is_some_and(|types| types == "application/json")
}

impl DeskError {
    pub(super) fn not_found() -> Self {
        ErrorPage::NotFound.into()
    }

    fn heading(&self) -> (StatusCode, &'static str) {
        match self {
            Self::SignedOut => (StatusCode::UNAUTHORIZED, "Signed out"),
            Self::Page(page) => page.heading(),
            Self::Refused(error) => match error.kind() {
                ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
                ErrorKind::NotPermitted | ErrorKind::NotGranted => {
                    (StatusCode::FORBIDDEN, "Not permitted")
                }
                ErrorKind::Conflict => (StatusCode::CONFLICT, "That did not work"),
                _ => (StatusCode::UNPROCESSABLE_ENTITY, "That did not work"),
            },
        }
    }

    async fn answer(&self, request: &HttpRequest) -> HttpResponse {
        let (status, title) = self.heading();
        let mut response = HttpResponse::build(status);
        if let Self::Page(ErrorPage::Outage(outage)) = self {
            outage.advise_retry(&mut response);
        }
        if is_from_script(request) {
            return response.json(json!({ "error": self.to_string() }));
        }
        if let (Self::SignedOut, Some(site)) = (self, request.app_data::<Data<Site>>())
            && request.method().is_safe()
        {
            let here = request.uri().path_and_query().map_or(super::HOME, |it| it.as_str());
            return redirect_to_login(site, here);
        }
        match Visit::of(request.clone()).await {
            Ok(visit) => {
                visit.render_as(response, &ErrorView { frame: visit.frame(title), error: self })
            }
            Err(_) => page::render(response, &page::ErrorView { title, error: self }),
        }
    }
}

/// The body comes from [`explain`], which can see the request.
impl ResponseError for DeskError {
    fn status_code(&self) -> StatusCode {
        self.heading().0
    }
}

#[derive(Template)]
#[template(path = "desk/error.html")]
struct ErrorView<'a> {
    frame: Frame,
    error: &'a DeskError,
}

pub(super) async fn explain(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let response = next.call(request).await?;
    let error = response.response().error().and_then(|error| error.as_error::<DeskError>());
    let Some(error) = error.cloned() else { return Ok(response) };
    let answer = error.answer(response.request()).await;
    Ok(response.into_response(answer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_that_may_have_happened_is_not_called_a_refusal() {
        assert!(refusal(Error::conflict("Taken.")).is_ok());
        let lost = refusal(Error::new(ErrorKind::Unconfirmed, "Lost.")).err().unwrap();
        assert_eq!(lost.status_code(), StatusCode::INTERNAL_SERVER_ERROR);
    }
}
