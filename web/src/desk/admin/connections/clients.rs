//! OAuth clients, for an app that cannot register itself or a site that lets none do so.

use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use chrono::DateTime;
use synapse_core::Tx;

use super::{CLIENTS, day};
use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, refusal};
use crate::oauth::manage;
use crate::tables::client;

#[derive(Template)]
#[template(path = "desk/admin/clients.html")]
struct ClientsView {
    frame: Frame,
    /// Each with the day of its registration.
    clients: Vec<(client::Model, String)>,
    form: ClientForm,
}

#[derive(Default)]
struct ClientForm {
    name: String,
    redirect_uris: String,
    has_secret: bool,
    problem: Option<String>,
    /// The new client's id and secret. The secret is shown in this one answer.
    created: Option<(String, Option<String>)>,
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    visit.require_admin()?;
    render(&visit, HttpResponse::Ok(), ClientForm::default()).await
}

pub(super) async fn register(posted: Posted) -> DeskResult {
    let visit = &posted.visit;
    visit.require_admin()?;
    let form = ClientForm {
        name: posted.get("name").unwrap_or_default().to_owned(),
        redirect_uris: posted.get("redirect_uris").unwrap_or_default().to_owned(),
        has_secret: posted.get("has_secret").is_some(),
        ..ClientForm::default()
    };
    let uris: Vec<_> =
        form.redirect_uris.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
    let write = async |tx: &mut Tx| {
        manage::register_client(tx.db(), &form.name, &uris, form.has_secret).await
    };
    let (response, form) = match visit.site.transact(write).await {
        Ok(client) => {
            (HttpResponse::Ok(), ClientForm { created: Some(client), ..ClientForm::default() })
        }
        Err(error) => {
            let (response, problem) = refusal(error)?;
            (response, ClientForm { problem: Some(problem), ..form })
        }
    };
    render(visit, response, form).await
}

pub(super) async fn remove(form: Posted) -> DeskResult {
    let visit = &form.visit;
    visit.require_admin()?;
    let clients = manage::clients(visit.tx.db()).await?;
    if let Some(id) = form.get("id").filter(|id| clients.iter().any(|it| it.client_id == *id)) {
        visit.site.transact(async |tx| manage::remove_client(tx.db(), id).await).await?;
    }
    Ok(visit.redirect_with(CLIENTS, Flash::done("The client is removed, with its connections.")))
}

async fn render(visit: &Visit, response: HttpResponseBuilder, form: ClientForm) -> DeskResult {
    let dated = |client: client::Model| {
        let day = day(visit, DateTime::from_timestamp_secs(client.created_at));
        (client, day)
    };
    let clients = manage::clients(visit.tx.db()).await?.into_iter().map(dated).collect();
    Ok(visit.render_as(response, &ClientsView { frame: visit.frame("Connections"), clients, form }))
}
