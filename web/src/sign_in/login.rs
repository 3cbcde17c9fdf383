//! Signing in with a password, and signing out.

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use askama::Template;
use synapse_core::{Result, Site, Tx, secret};
use url::form_urlencoded;

use super::challenge::Challenge;
use super::cookie::SecretCookie;
use super::sso::WaysIn;
use super::{Session, Submission, csrf, known_browser};
use crate::page::{ErrorPage, PageResult, redirect_within, render};
use crate::request::{Params, client_address};
use crate::throttle::{Throttle, Throttled};

pub(super) const PATH: &str = "/login";

#[derive(Template)]
#[template(path = "login.html")]
struct LoginView<'a> {
    base: &'a str,
    csrf_token: &'a str,
    next: &'a str,
    login: &'a str,
    problem: Option<&'a str>,
    ways_in: &'a WaysIn,
}

/// Sends the browser to the login form, and from there on to the path `next`.
pub(crate) fn redirect_to_login(site: &Site, next: &str) -> HttpResponse {
    redirect_by_way_of(site, PATH, next)
}

pub(super) fn redirect_by_way_of(site: &Site, step: &str, next: &str) -> HttpResponse {
    let next: String = form_urlencoded::byte_serialize(next.as_bytes()).collect();
    redirect_within(site, &format!("{step}?next={next}"))
}

pub(super) async fn show(site: Data<Site>, request: HttpRequest) -> PageResult {
    let query = Params::parse(request.query_string());
    let next = local_path(query.get("next")?);
    if Session::of(&site, &request).await?.is_some() {
        return Ok(redirect_within(&site, next));
    }
    // Keeping the secret keeps a form in another tab valid.
    let cookie = SecretCookie::login(&site);
    let secret = cookie.read(&request).unwrap_or_else(secret::generate);
    let csrf_token = &csrf::token(&secret, PATH);
    let (base, ways_in) = (site.public_url(), &site.read().await?.settings::<WaysIn>().await?);
    let view = LoginView { base, csrf_token, next, login: "", problem: None, ways_in };
    Ok(cookie.set(render(HttpResponse::Ok(), &view), &secret))
}

pub(super) async fn submit(site: Data<Site>, request: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &request, body).await?;
    let secret = SecretCookie::login(&site).read(&request).ok_or(ErrorPage::StaleForm)?;
    let csrf_token = &csrf::token(&secret, PATH);
    let form = submission.verify(csrf_token)?;

    let next = local_path(form.get("next")?);
    let login = form.get("usr")?.unwrap_or_default().trim();
    let password = form.get("pwd")?.unwrap_or_default();
    let ways_in = &site.read().await?.settings::<WaysIn>().await?;
    let refuse = |response, problem: &str| {
        let (base, problem) = (site.public_url(), Some(problem));
        render(response, &LoginView { base, csrf_token, next, login, problem, ways_in })
    };
    if !ways_in.allows_passwords {
        return Ok(refuse(HttpResponse::Forbidden(), "Passwords are turned off on this site."));
    }
    Ok(match attempt(&site, &request, login, password).await? {
        Outcome::SignedIn { session_secret } => {
            SecretCookie::session(&site).set(redirect_within(&site, next), &session_secret)
        }
        Outcome::OwesCode(challenge) => challenge.redirect(&site, next),
        Outcome::Wrong => refuse(HttpResponse::BadRequest(), "The email or password is not right."),
        Outcome::Throttled(throttled) => {
            let (response, problem) = throttled.explain("failed attempts");
            refuse(response, &problem)
        }
    })
}

pub(super) async fn sign_out(site: Data<Site>, request: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &request, body).await?;
    let Some(session) = Session::of(&site, &request).await? else {
        return Ok(redirect_within(&site, "/"));
    };
    let form = submission.verify(&session.csrf_token("/logout"))?;
    let next = local_path(form.get("next")?);
    session.end(&site).await?;
    Ok(SecretCookie::session(&site).remove(redirect_within(&site, next)))
}

enum Outcome {
    SignedIn {
        session_secret: String,
    },
    OwesCode(Challenge),
    /// An unknown name, a wrong password and a disabled user all look the same.
    Wrong,
    Throttled(Throttled),
}

/// Every attempt counts as a failure until the password has proved right.
async fn attempt(
    site: &Site,
    request: &HttpRequest,
    login: &str,
    password: &str,
) -> Result<Outcome> {
    let by_address = &Throttle::logins_from(client_address(site, request));
    let by_login = &known_browser::allowance(site, request, login).await?;
    for throttle in [by_address, by_login] {
        if let Some(throttled) = throttle.peek(site.db()).await? {
            return Ok(Outcome::Throttled(throttled));
        }
    }
    let spend = async move |tx: &mut Tx| {
        if let Err(throttled) = by_address.spend(tx.db()).await? {
            return Ok(Err(throttled));
        }
        let spent = by_login.spend(tx.db()).await?;
        if spent.is_err() {
            by_address.refund(tx.db()).await?;
        }
        Ok(spent)
    };
    if let Err(throttled) = site.transact(spend).await? {
        return Ok(Outcome::Throttled(throttled));
    }

    let Some(verified) = &site.verify_password(login, password).await? else {
        return Ok(Outcome::Wrong);
    };

    let sign_in = async move |tx: &mut Tx| {
        if !tx.is_current(verified).await? {
            return Ok(Outcome::Wrong);
        }
        let user = verified.user.clone();
        by_address.refund(tx.db()).await?;
        by_login.refund(tx.db()).await?;
        if tx.has_two_factor(&user).await? {
            return Challenge::start(tx.db(), user).await.map(Outcome::OwesCode);
        }
        known_browser::remember(tx, request, &user).await?;
        Ok(Outcome::SignedIn { session_secret: Session::start(tx.db(), &user).await? })
    };
    site.transact(sign_in).await
}

/// `next` if it is a path, and `/` otherwise. Browsers read `//host` and `/\host` as other sites.
pub(super) fn local_path(next: Option<&str>) -> &str {
    next.filter(|path| path.starts_with('/') && !path[1..].starts_with(['/', '\\']))
        .filter(|path| path.bytes().all(|byte| byte.is_ascii_graphic()))
        .unwrap_or("/")
}
