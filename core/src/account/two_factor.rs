//! The second factor: codes from an authenticator app (RFC 6238), and recovery codes in their place.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter};
use totp_rs::{Builder, Secret, Totp};
use url::Url;

use super::tables::{recovery_code, totp};
use crate::{Actor, Conn, Error, Result, Tx, User};

const RECOVERY_CODES: usize = 10;
const TIME_TO_ENROL: TimeDelta = TimeDelta::minutes(15);
/// Sets a ticket apart from all else that the site seals.
const TICKET: &str = "two-factor enrolment";

/// A secret that a person has been shown, and has yet to prove that their app holds.
#[non_exhaustive]
pub struct Enrolment {
    /// In base 32, for typing.
    pub secret: String,
    /// The `otpauth:` URL, for a QR code.
    pub url: String,
    /// The same, sealed, for the form to bring back. So nothing is stored before it is confirmed.
    pub ticket: String,
}

#[doc(hidden)]
impl Tx {
    /// Starts to give a person a second factor. The caller has verified their password.
    pub fn begin_enrolment(&self, person: &Actor) -> Result<Enrolment> {
        let secret = Secret::from(rand::random::<[u8; 20]>()).to_base32();
        let expires_at = (Utc::now() + TIME_TO_ENROL).timestamp();
        let ticket = format!("{TICKET}\n{}\n{expires_at}\n{secret}", own(person)?.name);
        self.resume_enrolment(person, &self.site.vault().seal(&ticket)?)
    }

    pub fn resume_enrolment(&self, person: &Actor, ticket: &str) -> Result<Enrolment> {
        let (user, opened) = (own(person)?, self.site.vault().open(ticket).unwrap_or_default());
        let is_live = |until: &str| until.parse().is_ok_and(|at: i64| at > Utc::now().timestamp());
        let secret = match opened.lines().collect::<Vec<_>>()[..] {
            [TICKET, name, until, secret] if name == user.name && is_live(until) => secret,
            _ => return Err(Error::conflict("This set-up has expired. Start it again.")),
        };
        let url = self.generator(user, secret)?.to_url().map_err(Error::internal)?;
        Ok(Enrolment { secret: secret.to_owned(), url, ticket: ticket.to_owned() })
    }

    /// Turns the second factor on, and gives the recovery codes. Nothing if `code` is wrong.
    pub async fn enrol(
        &self,
        person: &Actor,
        enrolment: &Enrolment,
        code: &str,
    ) -> Result<Option<Vec<String>>> {
        let user = own(person)?;
        self.hold("two-factor enrolment").await?;
        if self.has_two_factor(user).await? {
            return Err(Error::conflict("Two-factor sign-in is on already."));
        }
        let Some(last_step) = self.step_of(user, &enrolment.secret, code)? else { return Ok(None) };
        let secret = self.site.vault().seal(&enrolment.secret)?;
        let row = totp::Model { user_name: user.name.clone(), secret, last_step };
        totp::Entity::insert(row.into_active_model()).exec_without_returning(&self.conn).await?;
        self.renew_recovery_codes(person).await.map(Some)
    }

    pub async fn has_two_factor(&self, user: &User) -> Result<bool> {
        Ok(totp::Entity::find_by_id(&user.name).one(&self.conn).await?.is_some())
    }

    pub async fn recovery_codes_left(&self, user: &User) -> Result<u64> {
        let theirs = recovery_code::Column::UserName.eq(&user.name);
        Ok(recovery_code::Entity::find().filter(theirs).count(&self.conn).await?)
    }

    /// Whether `code` is the app's or a recovery code, and unused. It is then used up by one
    /// conditional statement, so that no two nodes can both take it. The caller limits guesses.
    pub async fn use_code(&self, user: &User, code: &str) -> Result<bool> {
        let Some(row) = totp::Entity::find_by_id(&user.name).one(&self.conn).await? else {
            return Ok(false);
        };
        let Some(step) = self.step_of(user, &self.site.vault().open(&row.secret)?, code)? else {
            let used = recovery_code::Entity::delete_by_id(self.recovery_digest(user, code));
            return Ok(used.exec(&self.conn).await?.rows_affected == 1);
        };
        let advance = totp::Entity::update_many()
            .col_expr(totp::Column::LastStep, Expr::value(step))
            .filter(totp::Column::UserName.eq(&user.name))
            .filter(totp::Column::LastStep.lt(step));
        Ok(advance.exec(&self.conn).await?.rows_affected == 1)
    }

    /// Replaces a person's recovery codes. The caller has verified their password and a code.
    pub async fn renew_recovery_codes(&self, person: &Actor) -> Result<Vec<String>> {
        let user = own(person)?;
        let generate = |_| rand::random::<[[u8; 2]; 3]>().map(hex::encode).join("-");
        let codes: Vec<_> = (0..RECOVERY_CODES).map(generate).collect();
        let row = |code: &String| recovery_code::Model {
            digest: self.recovery_digest(user, code),
            user_name: user.name.clone(),
        };
        let rows: Vec<_> = codes.iter().map(|code| row(code).into_active_model()).collect();
        remove_recovery_codes(&self.conn, &user.name).await?;
        recovery_code::Entity::insert_many(rows).exec_without_returning(&self.conn).await?;
        Ok(codes)
    }

    /// Turns a person's own second factor off. The caller has verified their password and a code.
    pub async fn end_own_two_factor(&self, person: &Actor) -> Result<()> {
        remove(&self.conn, &own(person)?.name).await
    }

    /// Turns it off for someone who has lost both the app and the recovery codes.
    pub async fn reset_two_factor(&mut self, actor: &Actor, user: &str) -> Result<()> {
        let user = self.account_managed_by(actor, user).await?;
        if !self.has_two_factor(&user).await? {
            return Err(Error::conflict(format!("{} has no two-factor sign-in.", user.name)));
        }
        self.add_comment(actor, "User", &user.name, "Turned two-factor sign-in off.").await?;
        remove(&self.conn, &user.name).await
    }

    /// Six digits every 30 seconds, good one step either way: what every app does unasked.
    fn generator(&self, user: &User, secret: &str) -> Result<Totp> {
        // The app tells sites apart by it. A colon would end it.
        let site = Url::parse(self.site.public_url()).map_err(Error::internal)?;
        let issuer = site.domain().map_or("Synapse".to_owned(), |it| format!("Synapse {it}"));
        Builder::new()
            .with_secret(Secret::try_from_base32(secret).map_err(Error::internal)?)
            .with_issuer(Some(issuer))
            .with_account_name(user.name.as_str())
            .build()
            .map_err(Error::internal)
    }

    fn step_of(&self, user: &User, secret: &str, code: &str) -> Result<Option<i64>> {
        Ok(self.generator(user, secret)?.check_current(&bare(code)).map(u64::cast_signed))
    }

    fn recovery_digest(&self, user: &User, code: &str) -> String {
        self.site.vault().signer.sign(["recovery code", user.name.as_str(), bare(code).as_str()])
    }
}

/// Without the spaces and hyphens that codes are shown with.
fn bare(code: &str) -> String {
    code.replace(|c: char| c == '-' || c.is_whitespace(), "").to_ascii_lowercase()
}

fn own(person: &Actor) -> Result<&Arc<User>> {
    let user = person.user().filter(|_| !person.is_agent());
    user.ok_or_else(|| Error::not_permitted("Only a person may change their second factor."))
}

pub(super) async fn remove(db: &Conn, user: &str) -> Result<()> {
    totp::Entity::delete_by_id(user).exec(db).await?;
    remove_recovery_codes(db, user).await
}

async fn remove_recovery_codes(db: &Conn, user: &str) -> Result<()> {
    let theirs = recovery_code::Column::UserName.eq(user);
    recovery_code::Entity::delete_many().filter(theirs).exec(db).await?;
    Ok(())
}
