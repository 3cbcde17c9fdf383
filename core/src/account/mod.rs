//! Local accounts beyond the password itself: links that set one, and a second factor.

mod links;
mod tables;
mod two_factor;

use std::sync::Arc;

pub use self::links::PasswordLink;
pub use self::two_factor::Enrolment;
use crate::permission::GUEST;
use crate::{Action, Actor, App, Error, Event, Result, Tx, User};

pub(crate) fn hooks(app: App) -> App {
    app.hook("User", Event::OnUpdate, |cx, user| {
        Box::pin(async move {
            // Enabling them again must not bring an old link back to life.
            if user.flag("enabled") { Ok(()) } else { cx.tx.revoke_links(user.name()).await }
        })
    })
    .hook("User", Event::AfterDelete, |cx, user| {
        Box::pin(two_factor::remove(cx.tx.db(), user.name()))
    })
    .job("prune_password_links", |site, _| Box::pin(links::prune(site)))
}

#[doc(hidden)]
impl Tx {
    /// Whether people sign in with passwords, which System Settings can turn off.
    pub fn takes_passwords(&self) -> bool {
        !self.config.site.disable_user_pass_login
    }

    /// The user, if the actor could set their password. No agent can.
    async fn account_managed_by(&self, actor: &Actor, name: &str) -> Result<Arc<User>> {
        self.edit(actor, "User", name, Action::Write).await?;
        let meta = self.schema().get("User")?;
        let access = self.field_access(actor, meta);
        if actor.is_agent() || !meta.field("new_password").is_some_and(|it| access.can_write(it)) {
            return Err(Error::not_permitted("This takes the right to set a user's password."));
        }
        let user = self.user(name).await?.filter(|user| user.name != GUEST);
        user.ok_or_else(|| Error::invalid("Guest never signs in."))
    }
}
