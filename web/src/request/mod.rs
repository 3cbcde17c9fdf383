//! Reading what a request carries, within limits.

mod address;
mod body;
pub(crate) mod json;
mod params;

pub(crate) use address::{client_address, network};
pub(crate) use body::{BodyError, read_body, read_file};
pub(crate) use params::{Params, Repeated, check_form};

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;

/// The credentials in the `Authorization` header, if its scheme is `scheme` in any case.
pub(crate) fn authorization<'a>(request: &'a HttpRequest, scheme: &str) -> Option<&'a str> {
    let header = request.headers().get(AUTHORIZATION)?.to_str().ok()?;
    let (given, credentials) = header.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}
