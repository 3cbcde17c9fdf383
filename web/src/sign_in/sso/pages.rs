//! Sending the browser to a provider, and receiving it back.

use actix_web::http::StatusCode;
use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, HttpResponse};
use askama::Template;
use synapse_core::{Actor, Site, Tx, secret};
use synapse_mcp::Hosts;

use super::admission::Admission;
use super::attempt::Attempt;
use super::exchange::Exchange;
use super::failure::Failure;
use super::provider::Provider;
use super::{BINDING, WaysIn, binding};
use crate::page::{ErrorPage, PageResult, redirect, redirect_within, render};
use crate::request::{Params, client_address};
use crate::sign_in::login::{self, local_path};
use crate::sign_in::{SecretCookie, Session, Submission, csrf};
use crate::throttle::{Throttle, Throttled};

#[derive(Template)]
#[template(path = "sso_failure.html")]
struct FailureView<'a> {
    provider: &'a str,
    reason: &'a str,
    is_providers_fault: bool,
    csrf_token: &'a str,
    next: &'a str,
}

pub(super) async fn start(site: Data<Site>, request: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &request, body).await?;
    let cookie_secret = &SecretCookie::login(&site).read(&request).ok_or(ErrorPage::StaleForm)?;
    let form = submission.verify(&csrf::token(cookie_secret, login::PATH))?;
    let next = local_path(form.get("next")?);
    let reader = site.read().await?;
    let ways_in = reader.settings::<WaysIn>().await?;
    let provider = ways_in.provider(form.get("provider")?.unwrap_or_default());
    let provider = provider.ok_or(ErrorPage::StaleForm)?;

    let attempt = &Attempt { state: &secret::generate(), cookie_secret };
    let throttle = &Throttle::provider_visits_from(client_address(&site, &request));
    let record = async |tx: &mut Tx| {
        let spent = throttle.spend(tx.db()).await?;
        if spent.is_ok() {
            attempt.record(tx.db(), &provider.name, next).await?;
        }
        Ok(spent)
    };
    if let Err(Throttled { retry_after_seconds }) = site.transact(record).await? {
        return Err(ErrorPage::TooManySignIns { retry_after_seconds });
    }
    let exchange = Exchange { provider, attempt, hosts: Hosts::of(&reader)? };
    match exchange.authorization_url(form.get("switch_account")?.is_some()).await {
        Ok(url) => Ok(redirect(url)),
        Err(failure) => explain(failure, provider, attempt, next),
    }
}

pub(super) async fn finish(
    site: Data<Site>,
    slug: Path<String>,
    request: HttpRequest,
) -> PageResult {
    let answer = Params::parse(request.query_string());
    let cookie_secret = SecretCookie::login(&site).read(&request);
    let cookie_secret = &cookie_secret.ok_or(ErrorPage::StaleSignIn)?;
    let attempt = &Attempt { state: answer.get("state")?.unwrap_or_default(), cookie_secret };
    let started = attempt.take(&site).await?.ok_or(ErrorPage::StaleSignIn)?;
    let reader = site.read().await?;
    let ways_in = reader.settings::<WaysIn>().await?;
    let provider = ways_in.provider(&started.provider).filter(|it| it.slug() == *slug);
    let provider = provider.ok_or(ErrorPage::StaleSignIn)?;

    let exchange = Exchange { provider, attempt, hosts: Hosts::of(&reader)? };
    match sign_in(&reader, &ways_in.system, &exchange, &answer).await {
        Ok(session_secret) => {
            let onward = redirect_within(&site, &started.next_path);
            Ok(SecretCookie::session(&site).set(onward, &session_secret))
        }
        Err(failure) => explain(failure, provider, attempt, &started.next_path),
    }
}

/// Returns the secret of the new session. `reader` holds no connection.
async fn sign_in(
    reader: &Tx,
    system: &Actor,
    exchange: &Exchange<'_>,
    answer: &Params,
) -> Result<String, Failure> {
    let provider = exchange.provider;
    let is_bound = async |subject: &str| {
        let name = binding::name(&provider.issuer, subject);
        Ok(reader.find(system, BINDING, &name).await?.is_some())
    };
    let claims = exchange.redeem(code(provider, answer)?, is_bound).await?;
    let admission = Admission { system, provider, claims: &claims };
    let admit = async |tx: &mut Tx| {
        let user = admission.admit(tx).await?;
        Ok((Session::start(tx.db(), &user).await?, user))
    };
    let (provider, subject) = (&provider.name, claims.subject());
    let admitted = reader.site().transact(admit).await;
    let (session_secret, user) =
        admitted.inspect_err(|_| tracing::warn!(provider, subject, "an account was not let in"))?;
    tracing::info!(provider, subject, user = user.name, "signed in through a provider");
    Ok(session_secret)
}

fn code<'a>(provider: &Provider, answer: &'a Params) -> Result<&'a str, Failure> {
    if answer.get("iss")?.is_some_and(|issuer| issuer != provider.issuer) {
        return Err(Failure::Provider("The answer came from another issuer.".into()));
    }
    let Some(error) = answer.get("error")? else {
        return answer.get("code")?.ok_or_else(|| Failure::Provider("It sent no code.".into()));
    };
    let description = answer.get("error_description")?.unwrap_or_default();
    let reason = format!("The provider answered {error}. {description}");
    Err(if error == "access_denied" { Failure::Refused(reason) } else { Failure::Provider(reason) })
}

fn explain(failure: Failure, provider: &Provider, attempt: &Attempt, next: &str) -> PageResult {
    let (status, reason) = failure.explain()?;
    tracing::warn!(provider = provider.name, reason, "single sign-on failed");
    let view = FailureView {
        provider: &provider.name,
        reason: &reason,
        is_providers_fault: status == StatusCode::BAD_GATEWAY,
        csrf_token: &csrf::token(attempt.cookie_secret, login::PATH),
        next,
    };
    Ok(render(HttpResponse::build(status), &view))
}
