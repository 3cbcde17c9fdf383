//! Putting letters into the outbox, and taking them out unsent.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, UpdateMany};

use super::table::{Column, Entity as Outbox, Model};
use crate::write::is_email;
use crate::{Actor, Conn, Result, Site, Tx, User, secret};

/// How long the outbox shows a letter after its time is up.
const KEPT: TimeDelta = TimeDelta::days(7);

pub struct Letter {
    /// Names it for [`Tx::withdraw_mail`].
    pub about: String,
    /// It is stored readable, and shown to administrators.
    pub subject: String,
    pub text: String,
    /// When it is no longer worth sending.
    pub expires_at: DateTime<Utc>,
}

#[doc(hidden)]
impl Tx {
    /// Tells a user something by email, if the site sends any and they have an address. However
    /// many notices there are, a user gets one message in a quarter of an hour.
    pub async fn notify(&self, system: &Actor, user: &User, notice: &Letter) -> Result<()> {
        system.require_system("send email")?;
        if self.sends_mail().await? && is_email(&user.name) {
            self.queue_mail(user, notice, true).await?;
        }
        Ok(())
    }

    pub(crate) async fn queue_mail(
        &self,
        to: &User,
        letter: &Letter,
        is_notice: bool,
    ) -> Result<()> {
        let now = Utc::now().timestamp();
        let row = Model {
            id: secret::ordered_name(),
            recipient: to.name.clone(),
            about: letter.about.clone(),
            is_notice,
            subject: letter.subject.clone(),
            text: Some(self.site.vault().seal(&letter.text)?),
            attempts: 0,
            error: None,
            created_at: now,
            expires_at: letter.expires_at.timestamp(),
            due_at: Some(now),
            leased_until: 0,
            attempted_at: None,
            sent_at: None,
        };
        Outbox::insert(row.into_active_model()).exec_without_returning(&self.conn).await?;
        Ok(())
    }

    /// Keeps the letters about this from going out, unless they have gone.
    pub async fn withdraw_mail(&self, about: &str) -> Result<()> {
        let is_meant = || Column::About.eq(about).and(Column::DueAt.is_not_null());
        let untried = Outbox::delete_many().filter(Column::AttemptedAt.is_null());
        untried.filter(is_meant()).exec(&self.conn).await?;
        // One that is on its way must still count against its recipient's next notice.
        close(None).filter(is_meant()).exec(&self.conn).await?;
        Ok(())
    }
}

/// Ends the attempts at letters, and forgets their text.
pub(super) fn close(error: Option<&str>) -> UpdateMany<Outbox> {
    Outbox::update_many()
        .col_expr(Column::DueAt, Expr::value(None::<i64>))
        .col_expr(Column::Text, Expr::value(None::<String>))
        .col_expr(Column::Error, Expr::value(error.map(str::to_owned)))
}

/// New settings may have removed what the failed letters are waiting out.
pub(super) async fn retry_now(db: &Conn) -> Result<()> {
    Outbox::update_many()
        .col_expr(Column::DueAt, Expr::value(Utc::now().timestamp()))
        .filter(Column::DueAt.is_not_null())
        .filter(Column::Error.is_not_null())
        .exec(db)
        .await?;
    Ok(())
}

pub(super) async fn prune(site: &Site) -> Result<()> {
    let old = Outbox::delete_many().filter(Column::ExpiresAt.lt((Utc::now() - KEPT).timestamp()));
    site.transact(async move |tx: &mut Tx| Ok(old.exec(tx.db()).await.map(drop)?)).await
}
