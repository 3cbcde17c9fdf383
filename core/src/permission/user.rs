//! A user, with everything that their permissions are worked out from.

use std::collections::BTreeSet;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait};

use super::user_permissions::UserPermission;
use crate::meta::slot;
use crate::store::{self, DOC};
use crate::{Document, Meta, Result, Right, Tx};

pub(crate) const ADMINISTRATOR: &str = "Administrator";
pub(crate) const GUEST: &str = "Guest";

#[non_exhaustive]
pub struct User {
    pub name: String,
    pub full_name: String,
    pub enabled: bool,
    /// The enabled roles held, automatic ones included. Administrator holds them all.
    pub roles: BTreeSet<String>,
    pub(super) permissions: Vec<UserPermission>,
    /// The ticks that their shares have, by DocType. Other rights need no look at DocShare.
    shared: Vec<(String, Right)>,
}

impl User {
    pub fn has_role(&self, role: &str) -> bool {
        self.roles.contains(role)
    }

    pub(crate) fn is_administrator(&self) -> bool {
        self.name == ADMINISTRATOR
    }

    /// Whether any document of the DocType is shared with them for this right.
    pub(super) fn has_share(&self, doctype: &Meta, right: Right) -> bool {
        (self.shared.iter())
            .any(|(name, tick)| *name == doctype.name && right.shared_by().contains(tick))
    }

    /// The condition on a DocShare, called `alias`, that it is for this user.
    pub(super) fn is_recipient(name: &str, alias: &'static str) -> Expr {
        let personal = Expr::col((alias, "user")).eq(name);
        if name == GUEST { personal } else { personal.or(Expr::col((alias, "everyone")).eq(1_i64)) }
    }

    pub(crate) async fn load(tx: &Tx, name: &str) -> Result<Option<Self>> {
        let (conn, schema) = (&tx.conn, tx.schema());
        let Some(doc) = store::load_one(conn, schema.get("User")?, name).await? else {
            return Ok(None);
        };
        let name = doc.name();

        let roles = store::load_all(conn, schema.get("Role")?, None).await?;
        let roles: Vec<_> = roles.iter().filter(|role| !role.flag("disabled")).collect();
        let is_given = |role: &Document| {
            doc.rows("roles").iter().any(|row| row.text("role") == Some(role.name()))
        };
        let uses_desk = roles.iter().any(|role| is_given(role) && role.flag("desk_access"));
        let is_held = |role: &&&Document| match (name, role.name()) {
            (ADMINISTRATOR, _) | (_, "Guest") => true,
            (GUEST, _) => false,
            (_, "All") => true,
            (_, "Desk User") => uses_desk,
            _ => is_given(role),
        };

        let own = Expr::col((DOC, "user")).eq(name);
        let permissions = store::load_all(conn, schema.get("User Permission")?, Some(own)).await?;

        Ok(Some(Self {
            name: doc.at(slot::NAME).to_text(),
            full_name: doc.text("full_name").unwrap_or(name).to_owned(),
            enabled: doc.flag("enabled"),
            roles: roles.iter().filter(is_held).map(|role| role.name().to_owned()).collect(),
            permissions: permissions.iter().map(UserPermission::read).collect::<Result<_>>()?,
            shared: shared_with(tx, name).await?,
        }))
    }
}

async fn shared_with(tx: &Tx, user: &str) -> Result<Vec<(String, Right)>> {
    let ticks = Right::Read.shared_by();
    let mut query = store::select(tx.schema().get("DocShare")?);
    query
        .distinct()
        .column((DOC, "share_doctype"))
        .columns(ticks.iter().map(|tick| (DOC, tick.name())))
        .and_where(User::is_recipient(user, DOC));
    let mut shared = Vec::new();
    for row in tx.conn.query_all(&query).await? {
        for (index, tick) in ticks.iter().enumerate() {
            if row.try_get_by_index::<i64>(index + 1)? == 1 {
                shared.push((row.try_get_by_index(0)?, *tick));
            }
        }
    }
    Ok(shared)
}
