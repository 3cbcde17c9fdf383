//! The old values, in a table of their own: the log may keep none, and never keeps a secret.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Duration, Utc};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, InsertStatement, Order, Query};
use sea_orm::{ConnectionTrait, FromQueryResult};
use synapse_core::{Actor, Conn, Result, Reversal, Site, Tx};

use crate::log::Entry;

pub(super) const TABLE: &str = "synapse_undo";
pub(crate) const DAYS_KEPT: i64 = 30;
pub(crate) const SWEEP_JOB: &str = "sweep undo";

/// One statement takes a call's steps, unless they are more than every database accepts in one.
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

/// The call that a record belongs to.
pub(crate) struct Author<'a> {
    pub call: &'a str,
    /// Whose agent made it. Nothing for a person in the desk, whose work no agent may undo.
    pub user: Option<&'a str>,
    pub client: &'a str,
    pub tool: &'a str,
}

/// One write of a call.
#[derive(FromQueryResult)]
pub(crate) struct Step {
    serial: i64,
    pub doctype: String,
    pub document: String,
    pub undone_by: Option<String>,
    reversal: String,
}

/// How far a call has been undone.
#[non_exhaustive]
pub struct UndoState {
    /// Some of it may still be. Whether that would succeed is known only by trying.
    pub is_undoable: bool,
    /// All of it has been.
    pub is_undone: bool,
    /// The latest call that undid some of it.
    pub undone_by: Option<String>,
}

impl<'a> From<&'a Entry> for Author<'a> {
    fn from(entry: &'a Entry) -> Self {
        let (user, client) = (Some(entry.caller.grants.user.name.as_str()), &entry.caller.client);
        Self { call: &entry.id, user, client, tool: &entry.tool_name }
    }
}

impl Step {
    pub(super) fn reversal(&self, system: &Actor) -> Result<Reversal> {
        Reversal::from_text(system, &self.reversal)
    }
}

/// Comes last in the call's transaction, while it holds its locks. So of two steps on one document,
/// the later has the higher serial on every node.
pub(crate) async fn record(tx: &Tx, author: Author<'_>, reversals: Vec<Reversal>) -> Result<()> {
    let now = Utc::now().timestamp_micros();
    let client: String = author.client.replace('\0', "").chars().take(140).collect();
    let (mut insert, mut rows, mut bytes) = (empty_insert(), 0, 0);
    for reversal in reversals {
        let text = reversal.to_text()?;
        if rows == MOST_ROWS || (rows > 0 && bytes + text.len() > MOST_BYTES) {
            tx.db().write_rows(&insert).await?;
            (insert, rows, bytes) = (empty_insert(), 0, 0);
        }
        (rows, bytes) = (rows + 1, bytes + text.len());
        insert.values_panic([
            author.call.into(),
            now.into(),
            author.user.map(str::to_owned).into(),
            client.as_str().into(),
            author.tool.into(),
            reversal.doctype().into(),
            reversal.name().into(),
            reversal.is_final().into(),
            text.into(),
        ]);
    }
    if rows > 0 {
        tx.db().write_rows(&insert).await?;
    }
    Ok(())
}

fn empty_insert() -> InsertStatement {
    let call = ["call_id", "recorded_at", "user_name", "client", "tool"];
    let columns = call.into_iter().chain(["doctype", "document", "is_final", "reversal"]);
    Query::insert().into_table(TABLE).columns(columns).to_owned()
}

/// Newest first. With a `user`, only if their agent made the call.
pub(crate) async fn steps(db: &Conn, call: &str, user: Option<&str>) -> Result<Vec<Step>> {
    let mut select = Query::select();
    select
        .columns(["serial", "doctype", "document", "undone_by", "reversal"])
        .from(TABLE)
        .and_where(Expr::col("call_id").eq(call))
        .and_where(is_kept())
        .and_where_option(user.map(|user| Expr::col("user_name").eq(user)))
        .order_by("serial", Order::Desc);
    let rows = db.query_all(&select).await?;
    rows.iter().map(|row| Ok(Step::from_query_result(row, "")?)).collect()
}

/// By call. One that left nothing to undo is not there.
pub(crate) async fn states(db: &Conn, calls: &[&str]) -> Result<HashMap<String, UndoState>> {
    let is_open = Expr::col("undone_by").is_null().and(Expr::col("is_final").eq(false));
    let open: Expr = Expr::case(is_open, Expr::col("serial")).into();
    let mut select = Query::select();
    select
        .column("call_id")
        .exprs([Expr::col(Asterisk).count(), Expr::col("undone_by").count()])
        .expr(open.count())
        .expr(ExprTrait::max(Expr::col("undone_by")))
        .from(TABLE)
        .and_where(Expr::col("call_id").is_in(calls.iter().copied()))
        .and_where(is_kept())
        .group_by_col("call_id");
    let mut all = HashMap::new();
    for row in db.query_all(&select).await? {
        let (call, steps, undone, open, undone_by): (_, i64, i64, i64, _) =
            row.try_get_many_by_index()?;
        all.insert(
            call,
            UndoState { is_undoable: open > 0, is_undone: undone == steps, undone_by },
        );
    }
    Ok(all)
}

/// Of two undos at once, the second waits here for the first, and is then told no. A claim is
/// for good, even if the undo is undone: old values that could come back twice would outlive later ones.
pub(super) async fn claim(db: &Conn, step: &Step, undo: &str) -> Result<bool> {
    let mut update = Query::update();
    update
        .table(TABLE)
        .value("undone_by", undo)
        .and_where(Expr::col("serial").eq(step.serial))
        .and_where(Expr::col("undone_by").is_null());
    Ok(db.execute(&update).await?.rows_affected() == 1)
}

/// The undos of `user`'s agents that leave things as they were at `from`: each reversed a call made
/// since, which was not such an undo itself.
pub(super) async fn cancelling(
    db: &Conn,
    user: &str,
    from: DateTime<Utc>,
) -> Result<HashSet<String>> {
    let pair = ["call_id", "undone_by"];
    let mut select = Query::select();
    select
        .columns(pair)
        .from(TABLE)
        .and_where(Expr::col("user_name").eq(user))
        .and_where(recorded_since(from))
        .and_where(Expr::col("undone_by").is_not_null())
        .group_by_columns(pair)
        .order_by_expr(ExprTrait::max(Expr::col("serial")), Order::Asc);
    let mut undos = HashSet::new();
    for row in db.query_all(&select).await? {
        let (call, undo): (String, String) = row.try_get_many_by_index()?;
        if !undos.contains(&call) {
            undos.insert(undo);
        }
    }
    Ok(undos)
}

pub(super) fn is_kept() -> Expr {
    recorded_since(Utc::now() - Duration::days(DAYS_KEPT))
}

pub(super) fn recorded_since(moment: DateTime<Utc>) -> Expr {
    Expr::col("recorded_at").gte(moment.timestamp_micros())
}

/// Only reclaims space, since every look-up checks the age itself. Calls go on between its batches.
pub(crate) async fn sweep(site: &Site) -> Result<()> {
    let cutoff = (Utc::now() - Duration::days(DAYS_KEPT)).timestamp_micros();
    let mut old = Query::select();
    old.column("serial").from(TABLE).and_where(Expr::col("recorded_at").lt(cutoff));
    old.limit(MOST_ROWS as u64);
    loop {
        let rows = site.db().query_all(&old).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let serials = rows.iter().map(|row| row.try_get_by_index::<i64>(0));
        let is_old = Expr::col("serial").is_in(serials.collect::<Result<Vec<_>, _>>()?);
        let delete = &Query::delete().from_table(TABLE).and_where(is_old).to_owned();
        site.transact(async move |tx: &mut Tx| Ok(tx.db().execute(delete).await.map(drop)?))
            .await?;
    }
}
