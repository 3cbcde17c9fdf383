//! Invitations and resets: links with which a person chooses their password, once.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use super::tables::link::{Column, Entity as Links, Model};
use crate::write::is_email;
use crate::{Actor, Error, Letter, Result, Site, Tx, User, mail, secret};

#[non_exhaustive]
pub struct PasswordLink {
    pub url: String,
    /// How long it works, in words.
    pub lifetime: &'static str,
    expires_at: DateTime<Utc>,
}

#[derive(Clone, Copy)]
enum Occasion {
    Invitation,
    ResetByAdmin,
    Forgotten,
}

impl Occasion {
    fn lifetime(self) -> (TimeDelta, &'static str) {
        match self {
            Self::Invitation => (TimeDelta::days(7), "7 days"),
            Self::ResetByAdmin => (TimeDelta::days(1), "24 hours"),
            Self::Forgotten => (TimeDelta::hours(1), "an hour"),
        }
    }

    /// Without a link, the site has no passwords, and an invitation leads to its sign-in page.
    fn letter(self, site: &Site, user: &User, link: Option<PasswordLink>) -> Letter {
        let (base, name) = (site.public_url(), &user.name);
        let (subject, opening) = match self {
            Self::Invitation => {
                ("You are invited to Synapse", format!("An account waits for {name} at {base}."))
            }
            Self::ResetByAdmin => (
                "Choose a new password",
                format!("An administrator of {base} has sent {name} a link for a new password."),
            ),
            Self::Forgotten => (
                "Reset your password",
                format!(
                    "Someone asked to reset the password of {name} at {base}.\nIf it was not you, do nothing: your password stays as it is."
                ),
            ),
        };
        let step = match &link {
            Some(PasswordLink { url, lifetime, .. }) => {
                format!(
                    "Choose your password with this link. It works once, for {lifetime}.\n\n{url}"
                )
            }
            None => format!("Sign in with your company's login:\n\n{base}/login"),
        };
        Letter {
            about: about(name),
            subject: subject.to_owned(),
            text: format!("{opening}\n\n{step}"),
            expires_at: link.map_or(Utc::now() + self.lifetime().0, |link| link.expires_at),
        }
    }
}

fn about(user: &str) -> String {
    format!("account of {user}")
}

#[doc(hidden)]
impl Tx {
    /// A link for an administrator to pass on. It replaces the user's earlier ones.
    pub async fn password_link(&mut self, actor: &Actor, user: &str) -> Result<PasswordLink> {
        if !self.takes_passwords() {
            return Err(Error::invalid("Passwords are turned off in System Settings."));
        }
        let (user, occasion) = self.start_over(actor, user).await?;
        self.add_comment(actor, "User", &user.name, "Made a link that sets the password.").await?;
        self.issue_link(&user, occasion).await
    }

    /// Emails such a link: an invitation, or a reset for a user who has a password.
    pub async fn invite(&mut self, actor: &Actor, user: &str) -> Result<()> {
        let (user, occasion) = self.start_over(actor, user).await?;
        if !self.sends_mail().await? {
            return Err(mail::switched_off());
        }
        if !is_email(&user.name) {
            return Err(Error::invalid(format!("{} has no email address.", user.name)));
        }
        let letter = match self.takes_passwords() {
            true => {
                occasion.letter(&self.site, &user, Some(self.issue_link(&user, occasion).await?))
            }
            false => Occasion::Invitation.letter(&self.site, &user, None),
        };
        self.add_comment(actor, "User", &user.name, &format!("Emailed “{}”.", letter.subject))
            .await?;
        self.queue_mail(&user, &letter, false).await
    }

    /// Whether a person who has forgotten their password can help themselves.
    pub async fn offers_password_reset(&self) -> Result<bool> {
        Ok(self.takes_passwords() && self.sends_mail().await?)
    }

    /// Emails a link to whoever has this login. Anyone may ask, so earlier links stay good.
    ///
    /// It gives no first password. That would be a way around single sign-on, and a way in for an
    /// agent that may create users.
    pub async fn request_password_reset(&self, login: &str) -> Result<()> {
        let user = self.user(login).await?.filter(|user| user.enabled && is_email(&user.name));
        let Some(user) = user else { return Ok(()) };
        if !self.offers_password_reset().await? || !self.has_password(&user).await? {
            return Ok(());
        }
        let link = self.issue_link(&user, Occasion::Forgotten).await?;
        let letter = Occasion::Forgotten.letter(&self.site, &user, Some(link));
        self.queue_mail(&user, &letter, false).await
    }

    /// Whose password the token of a link would set.
    pub async fn password_link_holder(&self, token: &str) -> Result<Option<Arc<User>>> {
        let live = Links::find_by_id(secret::digest(token))
            .filter(Column::ExpiresAt.gt(Utc::now().timestamp()));
        let Some(link) = live.one(&self.conn).await? else { return Ok(None) };
        Ok(self.user(&link.user_name).await?.filter(|user| user.enabled && self.takes_passwords()))
    }

    /// Sets the password, and gives its user. Nothing if the link is no longer good.
    pub async fn use_password_link(
        &self,
        token: &str,
        password: &str,
    ) -> Result<Option<Arc<User>>> {
        let Some(user) = self.password_link_holder(token).await? else { return Ok(None) };
        // Of two uses at once, only one deletes the row.
        if Links::delete_by_id(secret::digest(token)).exec(&self.conn).await?.rows_affected == 0 {
            return Ok(None);
        }
        self.set_password(&user.name, password).await.map(|()| Some(user))
    }

    pub(crate) async fn revoke_links(&self, user: &str) -> Result<()> {
        Links::delete_many().filter(Column::UserName.eq(user)).exec(&self.conn).await?;
        self.withdraw_mail(&about(user)).await
    }

    async fn start_over(&self, actor: &Actor, user: &str) -> Result<(Arc<User>, Occasion)> {
        let user = self.account_managed_by(actor, user).await?;
        if !user.enabled {
            return Err(Error::invalid(format!("{} is disabled.", user.name)));
        }
        self.revoke_links(&user.name).await?;
        let is_new = !self.has_password(&user).await?;
        Ok((user, if is_new { Occasion::Invitation } else { Occasion::ResetByAdmin }))
    }

    async fn issue_link(&self, user: &User, occasion: Occasion) -> Result<PasswordLink> {
        let (token, (span, lifetime)) = (secret::generate(), occasion.lifetime());
        let expires_at = Utc::now() + span;
        let row = Model {
            digest: secret::digest(&token),
            user_name: user.name.clone(),
            expires_at: expires_at.timestamp(),
        };
        Links::insert(row.into_active_model()).exec_without_returning(&self.conn).await?;
        let url = format!("{}/login/password?token={token}", self.site.public_url());
        Ok(PasswordLink { url, lifetime, expires_at })
    }
}

pub(super) async fn prune(site: &Site) -> Result<()> {
    let expired = Links::delete_many().filter(Column::ExpiresAt.lte(Utc::now().timestamp()));
    site.transact(async move |tx: &mut Tx| Ok(expired.exec(tx.db()).await.map(drop)?)).await
}
