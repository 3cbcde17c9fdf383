//! Token revocation (RFC 7009).

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use sea_orm::EntityTrait;
use synapse_core::{Site, Tx, secret};

use super::client::Client;
use super::error::OAuthError;
use super::grant::{Grant, revoke_grant};
use super::token::read_form;
use crate::tables::token::{Entity, Kind};

/// The answer is the same for an unknown token and for another client's, which stays valid.
pub(super) async fn revoke(
    site: Data<Site>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, OAuthError> {
    let form = read_form(&request, body).await?;
    let client = Client::authenticate(site.db(), &request, &form).await?;
    let digest = secret::digest(form.require("token")?);

    if let Some(token) = Entity::find_by_id(&digest).one(site.db()).await?
        && let Some(grant) = Grant::held_by(site.db(), &client, &token.grant_id).await?
    {
        let work = async move |tx: &mut Tx| match token.kind {
            Kind::Refresh => revoke_grant(tx.db(), &grant.id).await,
            Kind::Access => Ok(Entity::delete_by_id(digest).exec(tx.db()).await.map(drop)?),
        };
        site.transact(work).await?;
    }
    Ok(HttpResponse::Ok().finish())
}
