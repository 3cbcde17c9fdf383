//! The single-use addresses that tools give for files. The secret in the path is all that a request
//! shows, so no cookie or header counts here.

use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path, Payload, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use serde_json::json;
use synapse_core::{Error, ErrorKind, Result};
use synapse_mcp::{Agents, Answer, Caller, Direction, TRANSFER_PATH, TokenId, Transfer};

use crate::admission::Place;
use crate::download::attachment;
use crate::oauth;
use crate::outage::Outage;
use crate::request::{BodyError, client_address, read_file};

pub(crate) fn routes(config: &mut ServiceConfig) {
    let path = format!("{TRANSFER_PATH}/{{secret}}");
    config.service(web::resource(path).get(download).put(upload));
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(
        "This address is unknown, has expired or was used, or its token has ended. Ask the tool for a new one, and GET a download or PUT an upload."
    )]
    Spent,
    #[error(transparent)]
    Outage(#[from] Outage),
}

async fn download(
    agents: Data<Agents>,
    secret: Path<String>,
    request: HttpRequest,
) -> Result<HttpResponse, Refusal> {
    let transfer =
        agents.find_transfer(Direction::Download, &secret).await?.ok_or(Refusal::Spent)?;
    let (place, address) = (Place::of(&request), client_address(agents.site(), &request));
    let caller = place.clone().give_to_agent(admit(&agents, &transfer).await?)?;
    let room = place.buffer(agents.site().options().max_file_bytes).await?;
    spend(&agents, Direction::Download, &secret).await?;
    let (answer, bytes) = agents.download(caller, address, transfer).await?;
    place.keep(room, bytes.len());
    Ok(match answer.body["file_name"].as_str() {
        Some(file_name) => attachment(file_name, "application/octet-stream", bytes),
        None => reply(&answer),
    })
}

async fn upload(
    agents: Data<Agents>,
    secret: Path<String>,
    request: HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, Refusal> {
    let transfer = agents.find_transfer(Direction::Upload, &secret).await?.ok_or(Refusal::Spent)?;
    let (place, address) = (Place::of(&request), client_address(agents.site(), &request));
    place.give_to(admit(&agents, &transfer).await?.user())?;
    let body = match read_file(&request, payload, agents.site().options().max_file_bytes).await {
        Ok(body) => Ok(body),
        Err(BodyError::TooLarge(most)) => Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("A file may have at most {most} bytes (max_file_bytes)."),
        )),
        Err(error @ BodyError::Incomplete) => Err(Error::input(error.to_string())),
        Err(BodyError::Outage(outage)) => return Err(outage.into()),
    };
    // Again, since the body can take a while and the token may have ended meanwhile.
    let caller = place.give_to_agent(admit(&agents, &transfer).await?)?;
    spend(&agents, Direction::Upload, &secret).await?;
    Ok(reply(&agents.upload(caller, address, transfer, body).await?))
}

/// Comes last, so that a request that finds no place or no room can be sent again.
async fn spend(agents: &Agents, direction: Direction, secret: &str) -> Result<(), Refusal> {
    agents.spend_transfer(direction, secret).await?.then_some(()).ok_or(Refusal::Spent)
}

async fn admit(agents: &Agents, transfer: &Transfer) -> Result<Caller, Refusal> {
    let caller = match transfer.token() {
        TokenId::ApiKey(key) => agents.readmit_api_token(key).await?,
        TokenId::OAuth(digest) => match oauth::find_by_digest(agents.site(), digest.clone()).await?
        {
            Some(grant) => agents.admit_oauth(grant).await?,
            None => None,
        },
    };
    caller.ok_or(Refusal::Spent)
}

fn reply(answer: &Answer) -> HttpResponse {
    let status = match answer.body["code"].as_str() {
        None => StatusCode::CREATED,
        Some("not_granted" | "not_permitted") => StatusCode::FORBIDDEN,
        Some("not_found") => StatusCode::NOT_FOUND,
        Some("internal") => StatusCode::INTERNAL_SERVER_ERROR,
        Some(_) => StatusCode::BAD_REQUEST,
    };
    HttpResponse::build(status).json(&answer.body)
}

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::Spent => StatusCode::NOT_FOUND,
            Self::Outage(outage) => outage.status(),
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        if let Self::Outage(outage) = self {
            outage.advise_retry(&mut response);
        }
        response.json(json!({"success": false, "error": self.to_string()}))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Outage(Outage::report(error))
    }
}
