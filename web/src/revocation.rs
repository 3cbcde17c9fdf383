//! What a user loses when their password is replaced, or when they are disabled or deleted.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use synapse_core::{App, Conn, Document, Event, Result};

use crate::sign_in::Session;
use crate::tables::{challenge, grant, known_browser};
use crate::throttle::Throttle;

pub(crate) fn hooks(app: App) -> App {
    app.hook("User", Event::OnUpdate, |cx, user| Box::pin(after_update(cx.tx.db(), user)))
        // Whoever is given this name next must inherit nothing.
        .hook("User", Event::AfterDelete, |cx, user| {
            Box::pin(after_new_password(cx.tx.db(), user.name(), None))
        })
}

async fn after_update(db: &Conn, user: &Document) -> Result<()> {
    if user.text("new_password").is_some() {
        after_new_password(db, user.name(), None).await?;
    } else if !user.flag("enabled") {
        // Enabling them again must not bring a stolen session back to life.
        forget_password(db, user.name()).await?;
        Session::end_all(db, user.name(), None).await?;
    }
    Ok(())
}

/// Whoever knew the old password is put out. `kept` is the session in which its owner changed it.
pub(crate) async fn after_new_password(
    db: &Conn,
    user: &str,
    kept: Option<&Session>,
) -> Result<()> {
    // In this order, since a challenge that is being answered turns into a session.
    forget_password(db, user).await?;
    end_sessions_and_grants(db, user, kept).await
}

pub(crate) async fn end_sessions_and_grants(
    db: &Conn,
    user: &str,
    kept: Option<&Session>,
) -> Result<()> {
    // In this order, since a session that is giving its consent makes a grant.
    Session::end_all(db, user, kept).await?;
    grant::Entity::delete_many().filter(grant::Column::UserName.eq(user)).exec(db).await?;
    Ok(())
}

/// Drops what browsers have earned by knowing the password, and the failed guesses at it.
async fn forget_password(db: &Conn, user: &str) -> Result<()> {
    challenge::Entity::delete_many().filter(challenge::Column::UserName.eq(user)).exec(db).await?;
    let theirs = known_browser::Column::UserName.eq(user);
    known_browser::Entity::delete_many().filter(theirs).exec(db).await?;
    Throttle::logins_as(user).reset(db).await
}

#[cfg(test)]
mod tests {
    use sea_orm::IntoActiveModel;
    use serde_json::json;
    use synapse_core::{Site, SiteOptions};

    use super::*;
    use crate::app;
    use crate::oauth::Scope;
    use crate::tables::{now, session};

    #[tokio::test]
    async fn deleting_a_user_ends_their_sessions_and_grants_and_no_others() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let mut options = SiteOptions::default();
        options.folder = folder.path().to_owned();
        let (site, system) = Site::create(options, vec![app()]).await?;
        let (leaver, stayer) = ("leaver@example.com", "stayer@example.com");

        let mut tx = site.write().await?;
        for name in [leaver, stayer] {
            let user = json!({"email": name, "first_name": "Someone"});
            tx.insert(&system, "User", user.as_object().unwrap()).await?;
            let (user_name, created_at, expires_at) = (name.to_owned(), now(), i64::MAX);
            let session = session::Model {
                digest: name.to_owned(),
                user_name: user_name.clone(),
                created_at,
                expires_at,
            };
            let grant = grant::Model {
                id: name.to_owned(),
                client_id: "client".to_owned(),
                user_name,
                scope: Scope::Read,
                last_used_at: None,
                created_at,
                expires_at,
            };
            session::Entity::insert(session.into_active_model()).exec(tx.db()).await?;
            grant::Entity::insert(grant.into_active_model()).exec(tx.db()).await?;
        }
        tx.delete(&system, "User", leaver).await?;
        tx.commit().await?;

        let sessions = session::Entity::find().all(site.db()).await?;
        let grants = grant::Entity::find().all(site.db()).await?;
        assert_eq!(sessions.iter().map(|row| &row.user_name).collect::<Vec<_>>(), [stayer]);
        assert_eq!(grants.iter().map(|row| &row.user_name).collect::<Vec<_>>(), [stayer]);
        Ok(())
    }
}
