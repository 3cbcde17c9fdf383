//! Proof that a form was served by this site, to this browser, for this purpose.

use actix_web::HttpRequest;
use actix_web::http::header::ORIGIN;
use actix_web::web::Payload;
use subtle::ConstantTimeEq;
use synapse_core::{Site, secret};

use crate::page::ErrorPage;
use crate::request::Params;

/// The hidden `csrf_token` of a form. Only who knows the cookie's secret can derive it, so
/// nothing needs storing. The secret comes last, which rules out extending the hash.
pub(super) fn token(cookie_secret: &str, purpose: &str) -> String {
    secret::digest(&format!("{purpose}\n{cookie_secret}"))
}

/// A posted form, which gives up its fields only for the right token.
pub(crate) struct Submission(Params);

impl Submission {
    pub(crate) async fn read(
        site: &Site,
        request: &HttpRequest,
        payload: Payload,
    ) -> Result<Self, ErrorPage> {
        check_origin(site, request)?;
        Ok(Self(Params::from_form(request, payload).await?))
    }

    pub(crate) fn verify(self, expected_token: &str) -> Result<Params, ErrorPage> {
        check_token(self.0.get("csrf_token")?, expected_token)?;
        Ok(self.0)
    }
}

pub(crate) fn check_origin(site: &Site, request: &HttpRequest) -> Result<(), ErrorPage> {
    let base = site.public_url();
    let is_own = request.headers().get_all(ORIGIN).all(|origin| origin == base);
    is_own.then_some(()).ok_or_else(|| ErrorPage::ForeignOrigin(base.to_owned()))
}

pub(crate) fn check_token(given: Option<&str>, expected: &str) -> Result<(), ErrorPage> {
    let is_genuine = given.unwrap_or_default().as_bytes().ct_eq(expected.as_bytes());
    bool::from(is_genuine).then_some(()).ok_or(ErrorPage::StaleForm)
}
