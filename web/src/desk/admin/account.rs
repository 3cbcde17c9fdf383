//! Helping one user in: an invitation, a link for a new password, or a reset of their second factor.

use askama::Template;
use synapse_core::{PasswordLink, Tx};

use crate::desk::{DeskError, DeskResult, Flash, Frame, Posted, Visit, urls};

#[derive(Template)]
#[template(path = "desk/admin/account.html")]
struct AccountView {
    frame: Frame,
    url: String,
    user: String,
    is_enabled: bool,
    has_password: bool,
    has_two_factor: bool,
    takes_passwords: bool,
    may_email: bool,
    /// Shown in this one answer.
    link: Option<PasswordLink>,
}

pub(super) fn url(user: &str) -> String {
    urls::with_query("/app/-/account", &[("user", user)])
}

/// The stored name of the user in the address.
async fn named(visit: &Visit) -> DeskResult<String> {
    visit.require_admin()?;
    let name = visit.parameter("user").ok_or_else(DeskError::not_found)?;
    Ok(visit.tx.get(&visit.actor, "User", &name).await?.name().to_owned())
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    render(&visit, &named(&visit).await?, None).await
}

pub(super) async fn submit(form: Posted) -> DeskResult {
    let visit = &form.visit;
    let (site, actor, user) = (&visit.site, &visit.actor, &named(visit).await?);
    let done = match form.get("do") {
        Some("link") => {
            let link = site.transact(async |tx: &mut Tx| tx.password_link(actor, user).await);
            return render(visit, user, Some(link.await?)).await;
        }
        Some("email") => {
            site.transact(async |tx: &mut Tx| tx.invite(actor, user).await).await?;
            format!("An email to {user} is on its way.")
        }
        Some("reset_two_factor") => {
            site.transact(async |tx: &mut Tx| tx.reset_two_factor(actor, user).await).await?;
            format!("{user} now signs in with the password alone.")
        }
        _ => return Err(DeskError::not_found()),
    };
    Ok(visit.redirect_with(&url(user), Flash::done(done)))
}

async fn render(visit: &Visit, name: &str, link: Option<PasswordLink>) -> DeskResult {
    let tx = &visit.tx;
    let user = tx.user(name).await?.ok_or_else(DeskError::not_found)?;
    let frame = visit.frame("Sign-in").under("User", urls::list("User"));
    Ok(visit.render(&AccountView {
        frame: frame.under(&user.full_name, urls::document("User", name)),
        url: url(name),
        user: name.to_owned(),
        is_enabled: user.enabled,
        has_password: tx.has_password(&user).await?,
        has_two_factor: tx.has_two_factor(&user).await?,
        takes_passwords: tx.takes_passwords(),
        may_email: tx.sends_mail().await? && name.contains('@'),
        link,
    }))
}
