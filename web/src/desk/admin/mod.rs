//! The pages on which agents are set up and watched.

mod access;
mod account;
mod activity;
mod client_setup;
mod connections;
mod email;
mod home;
mod pause;
mod permissions;
mod profile;
mod settings;

use actix_web::web::{ServiceConfig, resource};
use synapse_core::{Document, Json, Object, Query};

pub(super) use self::pause::banner as pause_banner;
use super::{DeskResult, Visit};

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(resource(["", "/"]).get(home::show))
        .service(resource("/-/fix").post(home::fix))
        .service(resource("/-/install").post(home::install))
        .service(resource("/-/access").get(access::show))
        .service(resource("/-/account").get(account::show).post(account::submit))
        .service(resource("/-/email").get(email::show).post(email::send_test))
        .service(resource("/-/guardrail").post(profile::guardrail::edit))
        .service(resource("/-/settings").get(settings::show))
        .service(resource("/-/permissions").get(permissions::show).post(permissions::submit))
        .service(
            resource(["/synapse-profile/-/new", "/synapse-profile/{name}"])
                .get(profile::show)
                .post(profile::submit),
        )
        .configure(activity::routes)
        .configure(pause::routes)
        .configure(connections::routes);
}

/// The page that a document's form leads on to, as a button's label and address.
pub(super) fn page_beside(visit: &Visit, doc: &Document) -> Option<(&'static str, String)> {
    match doc.meta().name.as_str() {
        _ if !visit.is_admin() => None,
        "User" if doc.name() != "Guest" => Some(("Invite or reset", account::url(doc.name()))),
        "Email Settings" => Some(("Test and outbox", email::PATH.to_owned())),
        _ => None,
    }
}

/// The names of the matching documents that the user may read, in order.
async fn names(visit: &Visit, doctype: &str, filters: Json) -> DeskResult<Vec<String>> {
    let query = Query { order_by: Some("name".into()), ..Query::new(filters, &["name"]) };
    let rows = visit.tx.list(&visit.actor, doctype, &query).await?.rows;
    Ok(rows.iter().filter_map(|row| row.get("name").as_text()).map(str::to_owned).collect())
}

fn object<'a>(values: impl IntoIterator<Item = (&'a str, Json)>) -> Object {
    values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
