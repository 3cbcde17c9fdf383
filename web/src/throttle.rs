//! Limits on how often something may be tried, counted in the database so that nodes share them.

use std::net::IpAddr;

use actix_web::http::header::RETRY_AFTER;
use actix_web::{HttpResponse, HttpResponseBuilder};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use synapse_core::{Conn, Result, fold, secret};

use crate::request;
use crate::tables::counter::{Column, Entity as Counter, Model};
use crate::tables::{HOUR, MINUTE, now};

/// At most `limit` attempts in the `window` of seconds that starts with the first.
pub(crate) struct Throttle {
    /// Hashed, because people type passwords into the field for their name.
    digest: String,
    limit: i32,
    window: i64,
}

/// The limit is reached.
pub(crate) struct Throttled {
    pub(crate) retry_after_seconds: i64,
}

impl Throttled {
    /// The status and the words with which a form comes back, after too many of `what`.
    pub(crate) fn explain(&self, what: &str) -> (HttpResponseBuilder, String) {
        let minutes = self.retry_after_seconds.unsigned_abs().div_ceil(60);
        let mut response = HttpResponse::TooManyRequests();
        response.insert_header((RETRY_AFTER, self.retry_after_seconds));
        (response, format!("Too many {what}. Try again in {minutes} min."))
    }
}

impl Throttle {
    /// Counts by the name as typed, so a name without an account is throttled like any other.
    pub(crate) fn logins_as(login: &str) -> Self {
        Self::new("logins as", &fold(login), 10, 15 * MINUTE)
    }

    /// Each makes a row, and may make requests to the provider.
    pub(crate) fn provider_visits_from(address: Option<IpAddr>) -> Self {
        Self::new("provider visits from", &network(address), 120, MINUTE)
    }

    pub(crate) fn logins_from(address: Option<IpAddr>) -> Self {
        Self::new("logins from", &network(address), 50, 15 * MINUTE)
    }

    pub(crate) fn registrations_from(address: Option<IpAddr>) -> Self {
        Self::new("registrations from", &network(address), 60, MINUTE)
    }

    pub(crate) fn logins_in(known_browser: &str) -> Self {
        Self::new("logins in", known_browser, 10, 15 * MINUTE)
    }

    pub(crate) fn codes_of(user: &str) -> Self {
        Self::new("codes of", user, 10, HOUR)
    }

    /// Like [`logins_as`](Self::logins_as), it counts names without an account too.
    pub(crate) fn resets_of(login: &str) -> Self {
        Self::new("resets of", &fold(login), 3, HOUR)
    }

    pub(crate) fn resets_from(address: Option<IpAddr>) -> Self {
        Self::new("resets from", &network(address), 20, HOUR)
    }

    /// Of clients' metadata documents, which any link can make a signed-in browser ask for.
    pub(crate) fn fetches_for(user: &str) -> Self {
        Self::new("fetches for", user, 30, 5 * MINUTE)
    }

    fn new(what: &str, subject: &str, limit: i32, window: i64) -> Self {
        Self { digest: secret::digest(&format!("{what} {subject}")), limit, window }
    }

    /// Whether the limit is reached already. It only reads, so that a flood of attempts that would
    /// all be refused keeps no writer busy.
    pub(crate) async fn peek(&self, db: &Conn) -> Result<Option<Throttled>> {
        let (counter, now) = (Counter::find_by_id(&self.digest).one(db).await?, now());
        let full = counter.filter(|it| it.attempts >= self.limit && it.expires_at > now);
        Ok(full.map(|counter| Throttled { retry_after_seconds: counter.expires_at - now }))
    }

    /// Counts an attempt that is about to be made, unless the limit is reached.
    ///
    /// Counting comes first and is one conditional `UPDATE`, so attempts made at the same moment
    /// cannot all see room for one more.
    pub(crate) async fn spend(&self, db: &Conn) -> Result<Result<(), Throttled>> {
        let now = now();
        let expires_at = now + self.window;
        // The update that changes nothing makes all three databases lock the existing row.
        let keep = OnConflict::column(Column::Digest).update_column(Column::Digest).to_owned();
        let unused = Model { digest: self.digest.clone(), attempts: 0, expires_at };
        Counter::insert(unused.into_active_model())
            .on_conflict(keep)
            .exec_without_returning(db)
            .await?;
        self.update()
            .col_expr(Column::Attempts, Expr::value(0))
            .col_expr(Column::ExpiresAt, Expr::value(expires_at))
            .filter(Column::ExpiresAt.lte(now))
            .exec(db)
            .await?;
        let counted = self
            .update()
            .col_expr(Column::Attempts, Expr::col(Column::Attempts).add(1))
            .filter(Column::Attempts.lt(self.limit))
            .exec(db)
            .await?;
        if counted.rows_affected == 1 {
            return Ok(Ok(()));
        }
        let full = Counter::find_by_id(&self.digest).one(db).await?;
        let retry_after_seconds = full.map_or(self.window, |counter| counter.expires_at - now);
        Ok(Err(Throttled { retry_after_seconds }))
    }

    /// Takes back one attempt, which turned out to be legitimate.
    pub(crate) async fn refund(&self, db: &Conn) -> Result<()> {
        self.update()
            .col_expr(Column::Attempts, Expr::col(Column::Attempts).sub(1))
            .filter(Column::Attempts.gt(0))
            .exec(db)
            .await?;
        Ok(())
    }

    pub(crate) async fn reset(&self, db: &Conn) -> Result<()> {
        Counter::delete_by_id(&self.digest).exec(db).await?;
        Ok(())
    }

    fn update(&self) -> sea_orm::UpdateMany<Counter> {
        Counter::update_many().filter(Column::Digest.eq(&self.digest))
    }
}

fn network(address: Option<IpAddr>) -> String {
    address.map_or_else(|| "unknown".to_owned(), |address| request::network(address).to_string())
}
