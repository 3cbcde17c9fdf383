//! The record that an account at a provider is a certain user.

use serde_json::json;
use synapse_core::{App, Context, Document, Error, Event, Query, Result, secret};

use super::BINDING;
use crate::revocation::end_sessions_and_grants;

/// Held by whoever adds a binding, or takes a way in away.
pub(super) const LOCK: &str = "single sign-on";

/// Names are unique and ignore case. A subject may differ from another in case alone.
pub(super) fn name(issuer: &str, subject: &str) -> String {
    secret::digest(&format!("{issuer}\n{subject}"))[..40].to_owned()
}

fn name_of(binding: &Document) -> String {
    name(binding.text("issuer").unwrap_or_default(), binding.text("subject").unwrap_or_default())
}

pub(super) fn hooks(app: App) -> App {
    app.hook(BINDING, Event::Autoname, |_, doc| {
        Box::pin(async move { doc.set("name", name_of(doc)) })
    })
    .hook(BINDING, Event::Validate, |cx, doc| Box::pin(validate(cx, doc)))
    .hook(BINDING, Event::AfterInsert, |cx, doc| Box::pin(leave_comment(cx, doc)))
    // It may have let the wrong person in.
    .hook(BINDING, Event::AfterDelete, |cx, doc| {
        Box::pin(end_sessions_and_grants(cx.tx.db(), doc.text("user").unwrap_or_default(), None))
    })
    .hook("User", Event::OnTrash, |cx, user| Box::pin(remove_all(cx, user)))
}

async fn validate(cx: Context<'_>, binding: &mut Document) -> Result<()> {
    let (Some(user), Some(issuer)) = (binding.text("user"), binding.text("issuer")) else {
        return Ok(());
    };
    if ["Administrator", "Guest"].contains(&user) {
        return Err(Error::invalid(format!("{user} never signs in through a provider.")).on("user"));
    }
    if binding.name() != name_of(binding) {
        return Err(Error::invalid("it follows from the issuer and the subject.").on("name"));
    }
    cx.tx.hold(LOCK).await?;
    let rivals = json!({"user": user, "issuer": issuer, "name": ["!=", binding.name()]});
    if cx.tx.count(&cx.system(), BINDING, &Query::new(rivals, &[])).await? > 0 {
        return Err(Error::invalid(format!(
            "The user {user} is bound to another account at this provider. An administrator can remove that {BINDING}."
        )));
    }
    Ok(())
}

/// A binding that a person adds is a way into the account, and must not be one without a trace.
async fn leave_comment(cx: Context<'_>, binding: &mut Document) -> Result<()> {
    if cx.actor.user().is_none() {
        return Ok(());
    }
    let [user, issuer, subject] =
        ["user", "issuer", "subject"].map(|field| binding.text(field).unwrap_or_default());
    let text = format!("Let the account {subject} at {issuer} sign in as this user.");
    cx.tx.add_comment(cx.actor, "User", user, &text).await.map(drop)
}

/// Whoever is given this name next must inherit nothing.
async fn remove_all(cx: Context<'_>, user: &mut Document) -> Result<()> {
    let (system, theirs) = (cx.system(), Query::new(json!({"user": user.name()}), &["name"]));
    for row in cx.tx.list(&system, BINDING, &theirs).await?.rows {
        cx.tx.delete(&system, BINDING, row.get("name").as_text().unwrap_or_default()).await?;
    }
    Ok(())
}
