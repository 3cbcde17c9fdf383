//! A form that has proved to come from one of the desk's own pages.

use actix_web::{FromRequest, HttpRequest, dev, web};
use synapse_core::Error;
use url::form_urlencoded;

use super::visit::Extracting;
use super::{DeskError, Visit};
use crate::page::ErrorPage;
use crate::request::{check_form, read_body};

pub(super) struct Posted {
    pub(super) visit: Visit,
    /// In the order sent, empty ones included.
    pub(super) fields: Vec<(String, String)>,
}

impl Posted {
    /// The last value sent, so that a ticked box overrides a hidden field before it.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.fields.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl FromRequest for Posted {
    type Error = DeskError;
    type Future = Extracting<Self>;

    fn from_request(request: &HttpRequest, payload: &mut dev::Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload).into_inner();
        let request = request.clone();
        Box::pin(async move {
            let visit = Visit::of(request).await?;
            let payload = payload.expect("taking the payload cannot fail");
            let body =
                read_body(&visit.request, payload, visit.site.options().max_body_bytes).await;
            let body = body.map_err(ErrorPage::from)?;
            check_form(&body).map_err(Error::input)?;
            let (tokens, fields): (Vec<_>, _) = form_urlencoded::parse(&body)
                .into_owned()
                .partition(|(key, _)| key == "csrf_token");
            visit.check_csrf(tokens.first().map(|(_, token)| token.as_str()))?;
            Ok(Self { visit, fields })
        })
    }
}
