//! What all pages share: their style, their headers and how they fail.

use std::sync::LazyLock;

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError};
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use synapse_core::Site;

use crate::outage::Outage;
use crate::request::{BodyError, Repeated};

pub(crate) const STYLE: &str = include_str!("../templates/style.css");

/// There is no `form-action`, since Chrome would hold the redirect back to the client to it.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; base-uri 'none'; \
         frame-ancestors 'none'"
    )
});

pub(crate) type PageResult = Result<HttpResponse, ErrorPage>;

pub(crate) fn render(response: HttpResponseBuilder, page: &impl Template) -> HttpResponse {
    render_under(&POLICY, response, page)
}

/// Renders with `policy` as the Content-Security-Policy.
pub(crate) fn render_under(
    policy: &str,
    mut response: HttpResponseBuilder,
    page: &impl Template,
) -> HttpResponse {
    let html = match page.render() {
        Ok(html) => html,
        Err(error) => {
            tracing::error!(%error, "a page could not be rendered");
            return HttpResponse::InternalServerError().finish();
        }
    };
    response
        .insert_header(header::ContentType::html())
        .insert_header((header::CONTENT_SECURITY_POLICY, policy))
        .insert_header((header::X_FRAME_OPTIONS, "DENY"))
        // With `no-referrer`, browsers would send our own forms with `Origin: null`.
        .insert_header((header::REFERRER_POLICY, "same-origin"))
        .body(html)
}

/// Always 303, after which a browser drops the form that it has just posted.
pub(crate) fn redirect(url: String) -> HttpResponse {
    HttpResponse::SeeOther()
        .insert_header((header::LOCATION, url))
        .insert_header((header::REFERRER_POLICY, "same-origin"))
        .finish()
}

pub(crate) fn redirect_within(site: &Site, path: &str) -> HttpResponse {
    redirect(format!("{}{path}", site.public_url()))
}

/// A dead end, explained to the person who reached it.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ErrorPage {
    #[error("There is no page at this address.")]
    NotFound,
    #[error(
        "The app that sent you here is not registered with this site, or no longer is. \
         Remove the connection in the app and add it again."
    )]
    UnknownClient,
    #[error(
        "The app asked to return to an address that it has not registered, so you were not \
         sent there. Nothing was shared."
    )]
    UnknownRedirect,
    #[error("The app that sent you here describes itself in a document that cannot be used. {0}")]
    BadClientDocument(String),
    #[error("This site has looked up too many apps for you. Try again in a few minutes.")]
    TooManyFetches { retry_after_seconds: i64 },
    #[error("The form came from another address. Open {0} and try again.")]
    ForeignOrigin(String),
    #[error(
        "Nothing was changed. Go back, reload the page and try again. Cookies must be allowed \
         for this site."
    )]
    StaleForm,
    #[error(
        "It has expired, been used, or been replaced by a newer one. Ask for another on the \
         sign-in page, or from your administrator."
    )]
    DeadLink,
    #[error(
        "It took too long, was already finished, or was started in another browser. Start again. \
         Cookies must be allowed for this site."
    )]
    StaleSignIn,
    #[error("Too many were started from your network. Try again in a minute.")]
    TooManySignIns { retry_after_seconds: i64 },
    #[error(transparent)]
    Repeated(#[from] Repeated),
    #[error(transparent)]
    Body(BodyError),
    #[error(transparent)]
    Outage(Outage),
}

impl From<BodyError> for ErrorPage {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Outage(outage) => Self::Outage(outage),
            error => Self::Body(error),
        }
    }
}

impl From<synapse_core::Error> for ErrorPage {
    fn from(error: synapse_core::Error) -> Self {
        Self::Outage(Outage::report(error))
    }
}

impl ErrorPage {
    pub(crate) fn heading(&self) -> (StatusCode, &'static str) {
        match self {
            Self::NotFound => (StatusCode::NOT_FOUND, "Page not found"),
            Self::UnknownClient => (StatusCode::BAD_REQUEST, "Unknown app"),
            Self::UnknownRedirect => (StatusCode::BAD_REQUEST, "Unknown return address"),
            Self::BadClientDocument(_) => (StatusCode::BAD_REQUEST, "Unknown app"),
            Self::TooManyFetches { .. } => (StatusCode::TOO_MANY_REQUESTS, "Too many attempts"),
            Self::ForeignOrigin(_) => (StatusCode::FORBIDDEN, "Form refused"),
            Self::StaleForm => (StatusCode::FORBIDDEN, "This form has expired"),
            Self::DeadLink => (StatusCode::GONE, "This link no longer works"),
            Self::StaleSignIn => (StatusCode::FORBIDDEN, "This sign-in has expired"),
            Self::TooManySignIns { .. } => (StatusCode::TOO_MANY_REQUESTS, "Too many sign-ins"),
            Self::Body(BodyError::TooLarge(_)) => (StatusCode::PAYLOAD_TOO_LARGE, "Form too large"),
            Self::Repeated(_) | Self::Body(_) => (StatusCode::BAD_REQUEST, "Malformed request"),
            Self::Outage(outage) => (outage.status(), "That did not work"),
        }
    }
}

#[derive(Template)]
#[template(path = "error.html")]
pub(crate) struct ErrorView<'a> {
    pub(crate) title: &'a str,
    pub(crate) error: &'a dyn std::error::Error,
}

impl ResponseError for ErrorPage {
    fn error_response(&self) -> HttpResponse {
        let (status, title) = self.heading();
        let mut response = HttpResponse::build(status);
        match self {
            Self::Outage(outage) => outage.advise_retry(&mut response),
            Self::TooManyFetches { retry_after_seconds }
            | Self::TooManySignIns { retry_after_seconds } => {
                response.insert_header((header::RETRY_AFTER, *retry_after_seconds));
            }
            _ => {}
        }
        render(response, &ErrorView { title, error: self })
    }
}
