//! Connections: the apps and tokens that act for a user. An administrator sees everyone's.

mod clients;
mod password;
mod two_factor;

use actix_web::web::{Data, ServiceConfig, resource};
use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use chrono::{DateTime, Utc};
use synapse_core::{Error, Result};
use synapse_mcp::{Agents, ApiToken, TokenRequest};

use super::client_setup::ClientSetup;
use super::{access, names};
use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, refusal, time};
use crate::oauth::Scope;
use crate::oauth::manage::{self, LiveGrant};

const PATH: &str = "/app/-/connections";
pub(super) const CLIENTS: &str = "/app/-/connections/clients";

/// The lifetimes on offer, as the form sends and shows them.
const LIFETIMES: [(&str, &str); 5] = [
    ("7", "In 7 days"),
    ("30", "In 30 days"),
    ("90", "In 90 days"),
    ("365", "In a year"),
    ("never", "Never"),
];

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource("/-/connections").get(show).post(create_token))
        .service(
            resource("/-/connections/two-factor").get(two_factor::show).post(two_factor::submit),
        )
        .service(resource("/-/connections/revoke").post(revoke))
        .service(resource("/-/connections/clients").get(clients::show).post(clients::register))
        .service(resource("/-/connections/clients/remove").post(clients::remove))
        .service(resource("/-/connections/password").get(password::show).post(password::change));
}

#[derive(Template)]
#[template(path = "desk/admin/connections.html")]
struct ConnectionsView {
    frame: Frame,
    is_admin: bool,
    grants: Vec<Connection>,
    tokens: Vec<Connection>,
    users: Vec<String>,
    profiles: Vec<String>,
    form: TokenForm,
    setup: ClientSetup,
}

struct Connection {
    /// A grant's id, or a token's key.
    id: String,
    name: String,
    user: String,
    scope: String,
    created: String,
    last_used: String,
    expires: String,
    has_expired: bool,
}

#[derive(Default)]
struct TokenForm {
    label: String,
    user: String,
    may_write: bool,
    profile: String,
    expires: String,
    problem: Option<String>,
    /// Shown in this one answer, and never again.
    created: Option<String>,
}

async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    render(&visit, &agents, HttpResponse::Ok(), TokenForm::blank(&visit)).await
}

async fn create_token(posted: Posted, agents: Data<Agents>) -> DeskResult {
    let visit = &posted.visit;
    let typed = |field| posted.get(field).unwrap_or_default().trim().to_owned();
    let form = TokenForm {
        label: typed("label"),
        user: posted.get("user").unwrap_or(&visit.user().name).to_owned(),
        may_write: posted.get("scope") == Some("write"),
        profile: typed("profile"),
        expires: typed("expires"),
        ..TokenForm::default()
    };
    if form.user != visit.user().name {
        visit.require_admin()?;
        visit.tx.get(&visit.actor, "User", &form.user).await?;
    }
    let (response, form) = match async { agents.create_token(form.request()?).await }.await {
        Ok(token) => {
            (HttpResponse::Ok(), TokenForm { created: Some(token), ..TokenForm::blank(visit) })
        }
        Err(error) => {
            let (response, problem) = refusal(error)?;
            (response, TokenForm { problem: Some(problem), ..form })
        }
    };
    render(visit, &agents, response, form).await
}

/// Only what the page would list can be revoked, so another's looks like one that does not exist.
async fn revoke(form: Posted, agents: Data<Agents>) -> DeskResult {
    let (visit, id) = (&form.visit, form.get("id").unwrap_or_default());
    let flash = if tokens(visit, &agents).await?.iter().any(|token| token.key == id) {
        agents.revoke_token(id).await?;
        Flash::done("The token is revoked.")
    } else if grants(visit).await?.iter().any(|grant| grant.id == id) {
        visit.site.transact(async |tx| manage::revoke_grant(tx.db(), id).await).await?;
        Flash::done("The app is disconnected.")
    } else {
        Flash::problem("There is no such connection. It may have been revoked already.")
    };
    Ok(visit.redirect_with(PATH, flash))
}

/// The one user whose connections the visitor sees, unless they see everyone's.
fn only_of(visit: &Visit) -> Option<&str> {
    (!visit.is_admin()).then_some(&visit.user().name)
}

async fn grants(visit: &Visit) -> Result<Vec<LiveGrant>> {
    manage::grants(visit.tx.db(), only_of(visit)).await
}

async fn tokens(visit: &Visit, agents: &Agents) -> Result<Vec<ApiToken>> {
    let newest_first = agents.tokens().await?.into_iter().rev();
    Ok(newest_first.filter(|token| only_of(visit).is_none_or(|user| user == token.user)).collect())
}

async fn render(
    visit: &Visit,
    agents: &Agents,
    response: HttpResponseBuilder,
    form: TokenForm,
) -> DeskResult {
    let is_admin = visit.is_admin();
    let (users, profiles) = if is_admin {
        let enabled = serde_json::json!({"enabled": 1});
        (access::people(visit).await?, names(visit, "Synapse Profile", enabled).await?)
    } else {
        (Vec::new(), agents.profiles_of(&visit.user().name).await?)
    };
    let (grants, tokens) = (grants(visit).await?, tokens(visit, agents).await?);
    let view = ConnectionsView {
        frame: visit.frame("Connections"),
        is_admin,
        grants: grants.into_iter().map(|grant| Connection::of_grant(visit, grant)).collect(),
        tokens: tokens.into_iter().map(|token| Connection::of_token(visit, token)).collect(),
        users,
        profiles,
        form,
        setup: ClientSetup::of(agents).await?,
    };
    Ok(visit.render_as(response, &view))
}

impl TokenForm {
    fn blank(visit: &Visit) -> Self {
        Self { user: visit.user().name.clone(), expires: "30".into(), ..Self::default() }
    }

    fn request(&self) -> Result<TokenRequest> {
        if !LIFETIMES.iter().any(|(days, _)| *days == self.expires) {
            return Err(Error::input("Choose when the token expires."));
        }
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Ok(TokenRequest {
            user: self.user.clone(),
            read_only: !self.may_write,
            profile: given(&self.profile),
            expires_in_days: self.expires.parse().ok(),
            label: given(&self.label),
        })
    }
}

fn day(visit: &Visit, moment: Option<DateTime<Utc>>) -> String {
    moment.map_or("Never".into(), |at| time::day(visit, at))
}

fn minute(visit: &Visit, moment: Option<DateTime<Utc>>) -> String {
    moment.map_or("Never".into(), |at| time::minute(visit, at))
}

fn scope(is_read_only: bool) -> String {
    if is_read_only { "Read only" } else { "Read and write" }.into()
}

impl Connection {
    fn of_grant(visit: &Visit, grant: LiveGrant) -> Self {
        let time = DateTime::from_timestamp_secs;
        Self {
            id: grant.id,
            name: grant.client_name.unwrap_or_else(|| "Unnamed app".into()),
            user: grant.user_name,
            scope: scope(grant.scope == Scope::Read),
            created: day(visit, time(grant.created_at)),
            last_used: minute(visit, grant.last_used_at.and_then(time)),
            expires: day(visit, time(grant.expires_at)),
            has_expired: false,
        }
    }

    fn of_token(visit: &Visit, token: ApiToken) -> Self {
        let profile = token.profile.map(|name| format!(", as {name}")).unwrap_or_default();
        Self {
            id: token.key,
            name: token.label.unwrap_or_else(|| "Unnamed token".into()),
            user: token.user,
            scope: scope(token.read_only) + profile.as_str(),
            created: day(visit, Some(token.created_at)),
            last_used: minute(visit, token.last_used_at),
            expires: day(visit, token.expires_at),
            has_expired: token.expires_at.is_some_and(|at| at <= Utc::now()),
        }
    }
}
