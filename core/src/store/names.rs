//! Whether a name is in use.

use std::collections::HashSet;

use sea_orm::sea_query::{Expr, ExprTrait};

use super::{DOC, is_named, select};
use crate::db::{Dialect, Lock};
use crate::text::folded;
use crate::{Conn, Meta, Result, fold};

pub(crate) async fn is_taken(conn: &Conn, meta: &Meta, name: &str) -> Result<bool> {
    if is_known_free(conn, meta, name) {
        return Ok(false);
    }
    let mut query = select(meta);
    query.column((DOC, "name")).and_where(is_named(conn.dialect(), DOC, meta, &[name]));
    Ok(conn.row(&query).await?.is_some())
}

/// Whether an open backlog can tell, without a statement, that nothing has this name.
pub(crate) fn is_known_free(conn: &Conn, meta: &Meta, name: &str) -> bool {
    conn.backlog(|backlog| backlog.free_names(meta).contains(&*folded(name.trim()))) == Some(true)
}

/// Tells an open backlog which of these names are free.
pub(crate) async fn look_ahead(conn: &Conn, meta: &Meta, names: &[String]) -> Result<()> {
    let mut free: HashSet<_> = names.iter().map(|name| fold(name.trim())).collect();
    for names in names.chunks(Dialect::MOST_VALUES) {
        let is_among = match meta.is_child {
            // A row's name is indexed, and unique, only as it is spelled. PostgreSQL refuses NUL.
            true => Expr::col((DOC, "name"))
                .is_in(names.iter().map(|name| name.trim().replace('\0', "<"))),
            false => is_named(conn.dialect(), DOC, meta, names),
        };
        let mut query = select(meta);
        query.column((DOC, "name")).and_where(is_among);
        for row in conn.read_table(meta, conn.dialect().locking(&query, Lock::None)).await? {
            free.remove(&fold(&row.get::<String>(0)?));
        }
    }
    conn.backlog(|backlog| backlog.free_names(meta).extend(free));
    Ok(())
}
