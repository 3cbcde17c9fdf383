//! A signed-in browser.

use std::sync::Arc;

use actix_web::HttpRequest;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryTrait};
use synapse_core::{Conn, Result, Site, Tx, User, secret};

use super::cookie::SecretCookie;
use super::csrf;
use crate::tables::session::{Column, Entity, Model};
use crate::tables::{HOUR, now};

const LIFETIME: i64 = 12 * HOUR;

pub(crate) struct Session {
    pub(crate) user: Arc<User>,
    secret: String,
}

impl Session {
    /// The session that the request's cookie names, if it and its user are still good.
    pub(crate) async fn of(site: &Site, request: &HttpRequest) -> Result<Option<Self>> {
        let Some(secret) = SecretCookie::session(site).read(request) else {
            return Ok(None);
        };
        let live = Entity::find_by_id(secret::digest(&secret)).filter(Column::ExpiresAt.gt(now()));
        let Some(row) = live.one(site.db()).await? else {
            return Ok(None);
        };
        let user = site.read().await?.user(&row.user_name).await?;
        Ok(user.filter(|user| user.enabled).map(|user| Self { user, secret }))
    }

    /// Whether the request has a session's cookie at all, good or not.
    pub(crate) fn is_claimed(site: &Site, request: &HttpRequest) -> bool {
        SecretCookie::session(site).read(request).is_some()
    }

    /// Returns the secret for the cookie.
    pub(super) async fn start(db: &Conn, user: &User) -> Result<String> {
        let secret = secret::generate();
        let row = Model {
            digest: secret::digest(&secret),
            user_name: user.name.clone(),
            created_at: now(),
            expires_at: now() + LIFETIME,
        };
        Entity::insert(row.into_active_model()).exec_without_returning(db).await?;
        Ok(secret)
    }

    pub(super) async fn end(self, site: &Site) -> Result<()> {
        let row = Entity::delete_by_id(self.digest());
        site.transact(async move |tx: &mut Tx| Ok(row.exec(tx.db()).await.map(drop)?)).await
    }

    /// Signs the user out of every browser but that of `kept`.
    pub(crate) async fn end_all(db: &Conn, user: &str, kept: Option<&Self>) -> Result<()> {
        Entity::delete_many()
            .filter(Column::UserName.eq(user))
            .apply_if(kept, |theirs, kept| theirs.filter(Column::Digest.ne(kept.digest())))
            .exec(db)
            .await?;
        Ok(())
    }

    /// Whether it has not been ended since it was read. It then lasts until the transaction ends.
    pub(crate) async fn hold(&self, db: &Conn) -> Result<bool> {
        // An update that changes nothing is the row lock that all three databases have.
        let lock = Entity::update_many()
            .col_expr(Column::ExpiresAt, Expr::col(Column::ExpiresAt))
            .filter(Column::Digest.eq(self.digest()));
        Ok(lock.exec(db).await?.rows_affected == 1)
    }

    fn digest(&self) -> String {
        secret::digest(&self.secret)
    }

    /// The CSRF token of a form that posts to `action`, good for that URL and this session alone.
    pub(crate) fn csrf_token(&self, action: &str) -> String {
        csrf::token(&self.secret, action)
    }
}
