//! Request bodies, bounded in size, in time, and in the memory that all of them take together.

use std::time::Duration;

use actix_web::http::header::ContentLength;
use actix_web::web::Payload;
use actix_web::{HttpMessage, HttpRequest};
use futures_util::StreamExt;

use super::json;
use crate::admission::{FREE_BYTES, Place};
use crate::outage::Outage;

/// Keeps a sender that has stalled from holding its place for ever.
const PATIENCE: Duration = Duration::from_secs(60);
/// Strangers send only small forms, and have few places. A site that is set to wait long waits
/// longer for them too.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// Roughly the memory that a message takes on its way to a document and a log row.
const COST_OF_A_BYTE: usize = 24;
const COST_OF_A_VALUE: usize = 800;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum BodyError {
    #[error("The request body is over the limit of {0} bytes.")]
    TooLarge(usize),
    #[error("The request body did not arrive whole.")]
    Incomplete,
    #[error(transparent)]
    Outage(#[from] Outage),
}

/// JSON or a form, once there is room to parse it.
pub(crate) async fn read_body(
    request: &HttpRequest,
    payload: Payload,
    limit: usize,
) -> Result<Vec<u8>, BodyError> {
    let body = read_file(request, payload, limit).await?;
    let separators = body.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{' | b'&')).count();
    let values = separators.min(json::most_values(&body));
    let cost = body.len() * COST_OF_A_BYTE + values * COST_OF_A_VALUE;
    Place::of(request).make_workspace(cost).await?;
    Ok(body)
}

/// Bytes that are stored or streamed, and so do not grow.
pub(crate) async fn read_file(
    request: &HttpRequest,
    mut payload: Payload,
    limit: usize,
) -> Result<Vec<u8>, BodyError> {
    let announced = request.get_header::<ContentLength>().map(usize::from);
    if announced.is_some_and(|length| length > limit) {
        return Err(BodyError::TooLarge(limit));
    }
    let place = Place::of(request);
    place.await_client()?;
    let patience = if place.is_a_users() {
        PATIENCE
    } else {
        place.patience().clamp(LEAST_PATIENCE, PATIENCE)
    };
    let reading = async {
        let (mut body, mut room) = (Vec::new(), None);
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|_| BodyError::Incomplete)?;
            let length = body.len() + chunk.len();
            if length > limit {
                return Err(BodyError::TooLarge(limit));
            }
            // For all of it at once, since bodies that each held a part could wait for one another.
            if length > FREE_BYTES && room.is_none() {
                room = Some(place.buffer_in_line(announced.unwrap_or(limit)).await?);
                body.reserve_exact(announced.unwrap_or(length).saturating_sub(body.len()));
            }
            body.extend_from_slice(&chunk);
        }
        if let Some(room) = room {
            place.keep(room, body.len());
        }
        place.resume();
        Ok(body)
    };
    tokio::time::timeout(patience, reading).await.unwrap_or(Err(BodyError::Incomplete))
}
