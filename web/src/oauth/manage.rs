//! Grants and clients as the desk lists and changes them. The caller decides who may.

use sea_orm::{
    ColumnTrait, EntityTrait, FromQueryResult, JoinType, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, RelationTrait, Set,
};
use synapse_core::{Conn, Error, Result, secret};

use super::client::Client;
pub(crate) use super::grant::revoke_grant;
use super::register::{MAX_REDIRECT_URIS, client_name};
use super::{Scope, redirect_uri};
use crate::tables::{client, grant, now};

#[derive(FromQueryResult)]
pub(crate) struct LiveGrant {
    pub(crate) id: String,
    pub(crate) user_name: String,
    pub(crate) client_name: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) created_at: i64,
    pub(crate) last_used_at: Option<i64>,
    pub(crate) expires_at: i64,
}

/// One user's, or everyone's. The newest come first.
pub(crate) async fn grants(db: &Conn, of: Option<&str>) -> Result<Vec<LiveGrant>> {
    let grants = grant::Entity::find()
        .join(JoinType::InnerJoin, grant::Relation::Client.def())
        .column_as(client::Column::Name, "client_name")
        .filter(grant::Column::ExpiresAt.gt(now()))
        .apply_if(of, |grants, user| grants.filter(grant::Column::UserName.eq(user)))
        .order_by_desc(grant::Column::CreatedAt);
    Ok(grants.into_model().all(db).await?)
}

/// Those that somebody has allowed or registered by hand. Any other can do nothing, and expires.
pub(crate) async fn clients(db: &Conn) -> Result<Vec<client::Model>> {
    let kept = client::Entity::find().filter(client::Column::Consented.eq(true));
    Ok(kept.order_by_desc(client::Column::Serial).all(db).await?)
}

/// Gives the client's id, and its secret if it is to have one.
pub(crate) async fn register_client(
    db: &Conn,
    name: &str,
    redirect_uris: &[&str],
    has_secret: bool,
) -> Result<(String, Option<String>)> {
    let name = client_name(Some(name)).ok().flatten().ok_or_else(|| {
        Error::input("A client needs a name: one line of at most 100 characters.")
    })?;
    if !(1..=MAX_REDIRECT_URIS).contains(&redirect_uris.len()) {
        return Err(Error::input(format!(
            "A client needs 1 to {MAX_REDIRECT_URIS} redirect URIs."
        )));
    }
    for (number, uri) in (1..).zip(redirect_uris) {
        redirect_uri::inspect(uri)
            .map_err(|rule| Error::input(format!("Redirect URI {number} {rule}.")))?;
    }
    let (id, client_secret) = (secret::generate(), has_secret.then(secret::generate));
    let row = client::ActiveModel {
        // Keeps it from being swept away unused. Each user is still asked.
        consented: Set(true),
        ..Client::row(&id, Some(name), redirect_uris, client_secret.as_deref())
    };
    client::Entity::insert(row).exec_without_returning(db).await?;
    Ok((id, client_secret))
}

/// Also ends every grant that it holds.
pub(crate) async fn remove_client(db: &Conn, id: &str) -> Result<()> {
    client::Entity::delete_many().filter(client::Column::ClientId.eq(id)).exec(db).await?;
    grant::Entity::delete_many().filter(grant::Column::ClientId.eq(id)).exec(db).await?;
    Ok(())
}
