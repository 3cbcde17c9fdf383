//! Gives each request its place, or turns it away before anything is read or looked up.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{ACCEPT, AUTHORIZATION};
use actix_web::middleware::Next;
use actix_web::web::{Bytes, Data};
use actix_web::{Error, HttpMessage, HttpRequest, HttpResponse, ResponseError};
use serde_json::json;
use synapse_core::Site;
use synapse_mcp::TRANSFER_PATH;

use super::{Admission, FREE_BYTES, Holder, Place};
use crate::cors;
use crate::outage::Outage;
use crate::page::ErrorPage;
use crate::request::{client_address, network};
use crate::server::HEALTH_PATH;
use crate::sign_in::Session;

pub(crate) async fn admit(
    admission: Data<Admission>,
    site: Data<Site>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> Result<ServiceResponse<Answer>, Error> {
    let mut place = None;
    // A load balancer that dropped a busy node would only overload the others.
    if request.path() != HEALTH_PATH {
        let from = client_address(&site, request.request()).map(network);
        let is_claim = shows_a_credential(&site, request.request());
        let holder = if is_claim { Holder::Claimant(from) } else { Holder::Stranger(from) };
        let Some(taken) = Place::take(&admission, from, holder).map(Arc::new) else {
            return Ok(refuse(request.into_parts().0));
        };
        request.extensions_mut().insert(taken.clone());
        place = Some(taken);
    }
    let response = next.call(request).await?;
    if let Some(held) = &place {
        held.leave_workspace();
        if held.await_client().is_err() {
            // A 503 says that nothing was changed, and a small answer costs no more than one.
            let size = response.response().body().size();
            let is_small = matches!(size, BodySize::Sized(bytes) if bytes <= FREE_BYTES as u64);
            if response.request().method().is_safe() && !is_small && size != BodySize::None {
                return Ok(refuse(response.into_parts().0));
            }
            place = None;
        }
    }
    Ok(response.map_body(|_, body| Answer { body: body.boxed(), _place: place }))
}

fn shows_a_credential(site: &Site, request: &HttpRequest) -> bool {
    request.headers().contains_key(AUTHORIZATION)
        || request.path().starts_with(TRANSFER_PATH)
        || Session::is_claimed(site, request)
}

fn refuse(request: HttpRequest) -> ServiceResponse<Answer> {
    let response = refusal(&request).map_body(|_, body| Answer { body, _place: None });
    ServiceResponse::new(request, response)
}

fn refusal(request: &HttpRequest) -> HttpResponse {
    let accepted = request.headers().get(ACCEPT);
    if accepted.is_some_and(|types| types.as_bytes().starts_with(b"text/html")) {
        return ErrorPage::Outage(Outage::Busy).error_response();
    }
    let (mut response, text) = (HttpResponse::ServiceUnavailable(), Outage::Busy.to_string());
    Outage::Busy.advise_retry(&mut response);
    // The endpoint's clients read the one key, and those of REST and the desk the other. It tells
    // nothing, so any origin may read it.
    cors::share(request, response.json(json!({"message": text, "error": text})))
}

/// An answer that waits for a slow reader takes memory, so it keeps its place.
pub(crate) struct Answer {
    body: BoxBody,
    _place: Option<Arc<Place>>,
}

impl MessageBody for Answer {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.get_mut().body).poll_next(context)
    }
}
