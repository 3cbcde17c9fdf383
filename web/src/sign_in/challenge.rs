//! The second step of signing in, for a person whose password was right and who has a second factor.

use std::sync::Arc;

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use askama::Template;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use synapse_core::{Conn, Result, Site, Tx, User, secret};

use super::cookie::SecretCookie;
use super::login::{local_path, redirect_by_way_of};
use super::{Session, Submission, csrf, known_browser, redirect_to_login};
use crate::page::{PageResult, redirect_within, render};
use crate::request::Params;
use crate::tables::challenge::{Column, Entity, Model};
use crate::tables::{MINUTE, now};
use crate::throttle::{Throttle, Throttled};

pub(super) const PATH: &str = "/login/code";
const LIFETIME: i64 = 10 * MINUTE;

#[derive(Template)]
#[template(path = "code.html")]
struct CodeView<'a> {
    base: &'a str,
    csrf_token: &'a str,
    next: &'a str,
    user: &'a str,
    problem: Option<&'a str>,
}

/// It opens nothing but the form for the code.
pub(super) struct Challenge {
    user: Arc<User>,
    secret: String,
}

impl Challenge {
    pub(super) async fn start(db: &Conn, user: Arc<User>) -> Result<Self> {
        let secret = secret::generate();
        let (digest, user_name) = (secret::digest(&secret), user.name.clone());
        let row = Model { digest, user_name, expires_at: now() + LIFETIME };
        Entity::insert(row.into_active_model()).exec_without_returning(db).await?;
        Ok(Self { user, secret })
    }

    /// Sends the browser to the form, and from there on to the path `next`.
    pub(super) fn redirect(&self, site: &Site, next: &str) -> HttpResponse {
        SecretCookie::challenge(site).set(redirect_by_way_of(site, PATH, next), &self.secret)
    }

    async fn of(site: &Site, request: &HttpRequest) -> Result<Option<Self>> {
        let Some(secret) = SecretCookie::challenge(site).read(request) else { return Ok(None) };
        let live = Entity::find_by_id(secret::digest(&secret)).filter(Column::ExpiresAt.gt(now()));
        let Some(row) = live.one(site.db()).await? else { return Ok(None) };
        let tx = site.read().await?;
        let user = tx.user(&row.user_name).await?;
        Ok(user
            .filter(|user| user.enabled && tx.takes_passwords())
            .map(|user| Self { user, secret }))
    }

    fn form(
        &self,
        site: &Site,
        next: &str,
        response: HttpResponseBuilder,
        problem: Option<&str>,
    ) -> HttpResponse {
        let (base, csrf_token) = (site.public_url(), &csrf::token(&self.secret, PATH));
        render(response, &CodeView { base, csrf_token, next, user: &self.user.name, problem })
    }
}

pub(super) async fn show(site: Data<Site>, request: HttpRequest) -> PageResult {
    let query = Params::parse(request.query_string());
    let next = local_path(query.get("next")?);
    Ok(match Challenge::of(&site, &request).await? {
        Some(challenge) => challenge.form(&site, next, HttpResponse::Ok(), None),
        None => redirect_to_login(&site, next),
    })
}

pub(super) async fn submit(site: Data<Site>, request: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &request, body).await?;
    let query = Params::parse(request.query_string());
    let next = local_path(query.get("next")?);
    let Some(challenge) = Challenge::of(&site, &request).await? else {
        return Ok(redirect_to_login(&site, next));
    };
    let form = submission.verify(&csrf::token(&challenge.secret, PATH))?;
    let (user, code) = (&challenge.user, form.get("code")?.unwrap_or_default());

    let answer = async |tx: &mut Tx| {
        if let Err(refusal) = check_code(tx, user, code).await? {
            return Ok(Some(Err(refusal)));
        }
        // A new password may have ended the challenge since it was read.
        let ended = Entity::delete_by_id(secret::digest(&challenge.secret)).exec(tx.db()).await?;
        if ended.rows_affected == 0 {
            return Ok(None);
        }
        known_browser::remember(tx, &request, user).await?;
        Ok(Some(Ok(Session::start(tx.db(), user).await?)))
    };
    Ok(match site.transact(answer).await? {
        Some(Ok(session_secret)) => {
            let onward = redirect_within(&site, next);
            let onward = SecretCookie::session(&site).set(onward, &session_secret);
            SecretCookie::challenge(&site).remove(onward)
        }
        Some(Err(refusal)) => {
            let (response, problem) = refusal.explain();
            challenge.form(&site, next, response, Some(&problem))
        }
        None => redirect_to_login(&site, next),
    })
}

pub(crate) enum CodeRefusal {
    Wrong,
    Throttled(Throttled),
}

impl CodeRefusal {
    pub(crate) fn explain(&self) -> (HttpResponseBuilder, String) {
        match self {
            Self::Wrong => {
                let problem = "This code is not right, or has been used. Each works once.";
                (HttpResponse::BadRequest(), problem.to_owned())
            }
            Self::Throttled(throttled) => throttled.explain("wrong codes"),
        }
    }
}

/// Uses a code up, or counts it against the user's guesses, wherever they make them.
pub(crate) async fn check_code(
    tx: &Tx,
    user: &User,
    code: &str,
) -> Result<Result<(), CodeRefusal>> {
    let throttle = Throttle::codes_of(&user.name);
    if let Err(throttled) = throttle.spend(tx.db()).await? {
        return Ok(Err(CodeRefusal::Throttled(throttled)));
    }
    if !tx.use_code(user, code).await? {
        return Ok(Err(CodeRefusal::Wrong));
    }
    throttle.refund(tx.db()).await.map(Ok)
}
