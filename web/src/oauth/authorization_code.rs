//! The authorization code: issued at consent, and exchanged once.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryTrait};
use synapse_core::{Result, Site, Tx, secret};

use super::authorization_request::{AuthorizationRequest, Terms};
use super::client::Client;
use super::error::OAuthError;
use super::grant::{Grant, Tokens};
use super::pkce;
use crate::page::ErrorPage;
use crate::request::Params;
use crate::tables::{MINUTE, client, code, grant, now};

const LIFETIME: i64 = 5 * MINUTE;

const UNKNOWN: OAuthError =
    OAuthError::InvalidGrant("The code is unknown, expired or another client's.");

/// Records a consent and returns its code.
pub(super) async fn issue(
    site: &Site,
    request: &AuthorizationRequest,
    terms: &Terms<'_>,
) -> Result<String, ErrorPage> {
    let code = secret::generate();
    let grant = Grant {
        id: secret::generate(),
        client_id: request.client.client_id.clone(),
        user_name: request.session.user.name.clone(),
        scope: terms.scope,
        created_at: now(),
        expires_at: now() + LIFETIME,
        last_used_at: None,
    };
    let row = code::Model {
        digest: secret::digest(&code),
        grant_id: grant.id.clone(),
        redirect_uri: request.redirect_uri.clone(),
        code_challenge: terms.code_challenge.to_owned(),
        used_at: None,
        expires_at: grant.expires_at,
    };

    let serial = request.client.serial;
    let work = async move |tx: &mut Tx| {
        // Otherwise someone who keeps consenting would outlast a new password.
        if !request.session.hold(tx.db()).await? {
            return Ok(Err(ErrorPage::StaleForm));
        }
        let kept = client::Entity::update_many()
            .col_expr(client::Column::Consented, Expr::value(true))
            .filter(client::Column::Serial.eq(serial))
            .exec(tx.db())
            .await?;
        if kept.rows_affected == 0 {
            return Ok(Err(ErrorPage::UnknownClient));
        }
        grant::Entity::insert(grant.into_active_model()).exec_without_returning(tx.db()).await?;
        code::Entity::insert(row.into_active_model()).exec_without_returning(tx.db()).await?;
        Ok(Ok(code))
    };
    site.transact(work).await?
}

/// A request that fails a check leaves the code as it was. Otherwise anyone who had glimpsed a
/// code could spoil it, or revoke its grant.
pub(super) async fn exchange(
    site: &Site,
    client: &Client,
    form: &Params,
) -> Result<Tokens, OAuthError> {
    let digest = secret::digest(form.require("code")?);
    let redirect_uri = form.require("redirect_uri")?;
    let verifier = form.require("code_verifier")?;

    let code = code::Entity::find_by_id(&digest).one(site.db()).await?.ok_or(UNKNOWN)?;
    let grant = Grant::held_by(site.db(), client, &code.grant_id).await?.ok_or(UNKNOWN)?;
    if code.used_at.is_none() && code.expires_at <= now() {
        return Err(UNKNOWN);
    }
    if code.redirect_uri != redirect_uri {
        return Err(OAuthError::InvalidGrant("redirect_uri is not the one that was authorized."));
    }
    if !pkce::verifies(verifier, &code.code_challenge) {
        return Err(OAuthError::InvalidGrant(
            "code_verifier must have 43 to 128 characters and match code_challenge.",
        ));
    }

    let claim = code::Entity::update_many()
        .col_expr(code::Column::UsedAt, Expr::value(now()))
        .filter(code::Column::Digest.eq(&digest))
        .filter(code::Column::UsedAt.is_null());
    grant.redeem(site, "an authorization code", &claim.into_query(), Some(grant.scope)).await
}
