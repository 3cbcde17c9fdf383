//! A grant is one consent. Codes and tokens hang on it, and die with it.

use sea_orm::sea_query::{Expr, UpdateStatement};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter};
use serde::Serialize;
use synapse_core::{Conn, Error, ErrorKind, Result, Site, Tx, secret};

use super::Scope;
use super::client::Client;
use super::error::OAuthError;
pub(super) use crate::tables::grant::Model as Grant;
use crate::tables::grant::{Column, Entity};
use crate::tables::token::{self, Kind};
use crate::tables::{DAY, HOUR, now};

const ACCESS_LIFETIME: i64 = HOUR;
const REFRESH_LIFETIME: i64 = 30 * DAY;

/// The answer of the token endpoint.
#[derive(Serialize)]
pub(super) struct Tokens {
    access_token: String,
    token_type: &'static str,
    expires_in: i64,
    refresh_token: String,
    scope: &'static str,
}

impl Grant {
    /// The grant `id`, unless it was revoked or is another client's.
    pub(super) async fn held_by(db: &Conn, client: &Client, id: &str) -> Result<Option<Self>> {
        let grant = Entity::find_by_id(id).one(db).await?;
        Ok(grant.filter(|grant| grant.client_id == client.client_id))
    }

    /// Trades a `credential` for tokens, if `claim` finds it unspent. One that comes back spent is
    /// held by two parties, and we cannot tell which is the thief. Any other refusal spends nothing.
    pub(super) async fn redeem(
        &self,
        site: &Site,
        credential: &str,
        claim: &UpdateStatement,
        scope: Option<Scope>,
    ) -> Result<Tokens, OAuthError> {
        let work = async move |tx: &mut Tx| {
            if tx.db().execute(claim).await?.rows_affected() == 0 {
                return revoke_grant(tx.db(), &self.id).await.map(|()| None);
            }
            let scope = scope.ok_or_else(|| Error::input("no scope is left"))?;
            self.issue_tokens(tx, scope).await.map(Some)
        };
        let tokens = site.transact(work).await.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => OAuthError::InvalidScope,
            ErrorKind::NotPermitted => {
                OAuthError::InvalidGrant("The grant was revoked, or its user disabled.")
            }
            _ => error.into(),
        })?;
        tokens.ok_or_else(|| {
            tracing::warn!(
                user = self.user_name,
                client_id = self.client_id,
                "{credential} was reused, so its grant is revoked"
            );
            OAuthError::InvalidGrant(
                "This was used before, so its grant is revoked. Sign in again.",
            )
        })
    }

    /// `scope` narrows only the access token: RFC 6749 has a refresh token keep the scope of the
    /// one before it.
    async fn issue_tokens(&self, tx: &Tx, scope: Scope) -> Result<Tokens> {
        let now = now();
        let extended = Entity::update_many()
            .col_expr(Column::ExpiresAt, Expr::value(now + REFRESH_LIFETIME))
            .filter(Column::Id.eq(&self.id))
            .exec(tx.db())
            .await?;
        let user = tx.user(&self.user_name).await?;
        if extended.rows_affected == 0 || !user.is_some_and(|user| user.enabled) {
            return Err(Error::not_permitted("the grant has ended"));
        }

        let tokens = Tokens {
            access_token: secret::generate(),
            token_type: "Bearer",
            expires_in: ACCESS_LIFETIME,
            refresh_token: secret::generate(),
            scope: scope.as_str(),
        };
        let rows = [
            (&tokens.access_token, Kind::Access, scope, ACCESS_LIFETIME),
            (&tokens.refresh_token, Kind::Refresh, self.scope, REFRESH_LIFETIME),
        ];
        let rows = rows.map(|(token, kind, scope, lifetime)| {
            let (digest, grant_id) = (secret::digest(token), self.id.clone());
            token::Model {
                digest,
                grant_id,
                kind,
                scope,
                used_at: None,
                expires_at: now + lifetime,
            }
            .into_active_model()
        });
        token::Entity::insert_many(rows).exec_without_returning(tx.db()).await?;
        Ok(tokens)
    }
}

/// Tokens are only ever found through their grant, so this also ends any that another node is
/// issuing at this moment.
pub(crate) async fn revoke_grant(db: &Conn, id: &str) -> Result<()> {
    Entity::delete_by_id(id).exec(db).await?;
    Ok(())
}
