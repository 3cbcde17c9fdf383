//! Choosing a password with the link of an invitation or a reset.
//!
//! Opening the link uses nothing up, since mail scanners open it first. Using it signs nobody in,
//! so a second factor is still asked for.

use std::sync::Arc;

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use askama::Template;
use synapse_core::{Site, Tx, User};

use super::{Submission, csrf};
use crate::page::{ErrorPage, PageResult, render};
use crate::request::Params;
use crate::revocation::after_new_password;

pub(super) const PATH: &str = "/login/password";

#[derive(Template)]
#[template(path = "new_password.html")]
struct NewPasswordView<'a> {
    base: &'a str,
    link: &'a Link,
    problem: Option<&'a str>,
    is_set: bool,
}

struct Link {
    token: String,
    user: Arc<User>,
}

impl Link {
    async fn of(site: &Site, request: &HttpRequest) -> Result<Self, ErrorPage> {
        let query = Params::parse(request.query_string());
        let token = query.get("token")?.unwrap_or_default().to_owned();
        let user = site.read().await?.password_link_holder(&token).await?;
        Ok(Self { token, user: user.ok_or(ErrorPage::DeadLink)? })
    }

    fn csrf_token(&self) -> String {
        csrf::token(&self.token, PATH)
    }

    fn view<'a>(&'a self, site: &'a Site) -> NewPasswordView<'a> {
        NewPasswordView { base: site.public_url(), link: self, problem: None, is_set: false }
    }
}

pub(super) async fn show(site: Data<Site>, request: HttpRequest) -> PageResult {
    Ok(render(HttpResponse::Ok(), &Link::of(&site, &request).await?.view(&site)))
}

pub(super) async fn submit(site: Data<Site>, request: HttpRequest, body: Payload) -> PageResult {
    let submission = Submission::read(&site, &request, body).await?;
    let link = Link::of(&site, &request).await?;
    let form = submission.verify(&link.csrf_token())?;
    let password = form.get("new")?.unwrap_or_default();
    let refuse = |problem: &str| {
        let view = NewPasswordView { problem: Some(problem), ..link.view(&site) };
        Ok(render(HttpResponse::BadRequest(), &view))
    };
    if let Err(problem) = User::check_new_password(password) {
        return refuse(&problem.to_string());
    }
    if form.get("again")? != Some(password) {
        return refuse("The two passwords are not the same.");
    }
    let set = async |tx: &mut Tx| match tx.use_password_link(&link.token, password).await? {
        Some(user) => after_new_password(tx.db(), &user.name, None).await.map(Some),
        None => Ok(None),
    };
    site.transact(set).await?.ok_or(ErrorPage::DeadLink)?;
    Ok(render(HttpResponse::Ok(), &NewPasswordView { is_set: true, ..link.view(&site) }))
}
