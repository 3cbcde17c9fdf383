//! The log, counted ahead of time, so that totals over months read a few thousand rows.
//!
//! A call writes nothing here. Now and then the rows after a mark are counted, added to their hour
//! and day, and the mark is moved, all in one transaction. Readers count the rest themselves.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};

use chrono::{DateTime, Duration, NaiveDateTime, Utc};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, OnConflict, Query, SelectStatement};
use sea_orm::{ConnectionTrait, DbBackend};
use synapse_core::{Actor, Conn, Result, Site, Tx};

use super::grain::{Grain, Periods};
use super::{Outcomes, logged_within};
use crate::Agents;
use crate::log::LOG;

const COUNTS: &str = "synapse_log_count";
const MARK: &str = "synapse_log_mark";
const OUTCOMES: [&str; 3] = ["succeeded", "refused", "failed"];

/// In place of a user or a tool: all of them together.
pub(super) const ALL: &str = "";

const LEAST_SETTLING: Duration = Duration::seconds(15);
const HOURS_KEPT: Duration = Duration::days(2);
const CALLS_BETWEEN_COUNTS: u32 = 500;
/// A reader who finds more rows than this waiting to be counted does that first.
const MOST_BEHIND: u64 = 1000;

/// The fields that calls are counted by.
pub(super) const FIELDS: [&str; 4] = ["creation", "user", "tool", "status"];

/// By user and tool.
type Counts = HashMap<(String, String), Outcomes>;

/// Decides when this node counts.
#[derive(Default)]
pub(crate) struct Counter(AtomicU32);

impl Counter {
    pub(crate) fn note_call(&self, agents: &Agents) {
        let calls = self.0.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        if !calls.is_multiple_of(CALLS_BETWEEN_COUNTS) {
            return;
        }
        let (site, system) = (agents.site.clone(), agents.system.clone());
        agents.site.spawn(async move {
            if let Err(error) = catch_up(&site, &system).await {
                tracing::warn!(%error, detail = error.detail(), "the log was not counted");
            }
        });
    }
}

/// The rows logged before this are in the counts, and no others.
pub(super) async fn mark(db: &Conn) -> Result<DateTime<Utc>> {
    let row = db.query_one(Query::select().column("counted_until").from(MARK)).await?;
    let micros = row.map(|row| row.try_get_by_index(0)).transpose()?;
    Ok(micros.and_then(DateTime::from_timestamp_micros).unwrap_or_default())
}

/// A row has its time before it commits, so the latest are left until none can still appear: well
/// beyond the longest wait for SQLite's writer. Every reader counts these rows for itself.
fn settled_before(site: &Site, now: DateTime<Utc>) -> DateTime<Utc> {
    let settling = Duration::from_std(site.options().write_wait.saturating_mul(3)).ok();
    settling.and_then(|it| now.checked_sub_signed(it.max(LEAST_SETTLING))).unwrap_or_default()
}

pub(super) async fn are_behind(tx: &Tx, system: &Actor) -> Result<bool> {
    let mut waiting =
        calls(tx, system, mark(tx.db()).await?, settled_before(tx.site(), Utc::now()))?;
    Ok(first_time(tx, waiting.offset(MOST_BEHIND)).await?.is_some())
}

/// Takes a period at a time, and reads the log before it locks, so that calls go on meanwhile.
pub(super) async fn catch_up(site: &Site, system: &Actor) -> Result<()> {
    let now = Utc::now();
    let settled = settled_before(site, now);
    loop {
        let reader = site.read().await?;
        let from = mark(reader.db()).await?;
        let mut waiting = calls(&reader, system, from, settled)?;
        let Some(first) = first_time(&reader, &mut waiting).await? else { return Ok(()) };
        let (hours, days) = (Periods::of(&reader, Grain::Hour)?, Periods::of(&reader, Grain::Day)?);
        let kept = if days.end(first) > now - HOURS_KEPT { &[hours, days][..] } else { &[days] };
        let until = Ord::min(kept[0].end(first), settled);
        let counts = count(&reader, system, first, until).await?;

        let counts = &counts;
        let work = async move |tx: &mut Tx| {
            if !move_mark(tx.db(), from, until).await? {
                return Ok(());
            }
            for periods in kept {
                add(tx.db(), periods.grain, periods.start(first), counts.clone()).await?;
            }
            let is_old = Expr::col("starts_at").lt((now - HOURS_KEPT).timestamp());
            delete(tx.db(), Grain::Hour, is_old).await.map(drop)
        };
        site.transact(work).await?;
    }
}

/// Follows retention: drops the periods that it emptied, and recounts those that it cut into.
pub(crate) async fn forget_before(
    site: &Site,
    system: &Actor,
    cutoff: DateTime<Utc>,
) -> Result<()> {
    // Up to a day of the log, so it is read before the lock.
    let reader = site.read().await?;
    let counted_until = mark(reader.db()).await?;
    let mut cut = Vec::new();
    for grain in [Grain::Hour, Grain::Day] {
        let until = Ord::min(Periods::of(&reader, grain)?.end(cutoff), counted_until);
        let until = Ord::max(until, cutoff);
        cut.push((grain, until, count(&reader, system, cutoff, until).await?));
    }
    let cut = &cut;
    site.transact(async move |tx: &mut Tx| recount(tx, system, cutoff, cut).await).await
}

/// `cut` has the calls from `cutoff` up to some time. Any that were counted since are added.
async fn recount(
    tx: &Tx,
    system: &Actor,
    cutoff: DateTime<Utc>,
    cut: &[(Grain, DateTime<Utc>, Counts)],
) -> Result<()> {
    // Changes nothing, but keeps others from counting until this commits.
    tx.db()
        .execute(Query::update().table(MARK).value("counted_until", Expr::col("counted_until")))
        .await?;
    let counted_until = mark(tx.db()).await?;
    for (grain, until, left) in cut {
        let periods = Periods::of(tx, *grain)?;
        delete(tx.db(), *grain, Expr::col("starts_at").lte(cutoff.timestamp())).await?;
        let since = count(tx, system, *until, Ord::min(periods.end(cutoff), counted_until)).await?;
        for counts in [left.clone(), since] {
            add(tx.db(), *grain, periods.start(cutoff), counts).await?;
        }
    }
    Ok(())
}

/// Selects `by` and the sums of the outcomes for each of its values.
pub(super) fn sums(db: &Conn, grain: Grain, by: &'static str) -> SelectStatement {
    let whole = if db.get_database_backend() == DbBackend::MySql { "SIGNED" } else { "BIGINT" };
    Query::select()
        .column(by)
        .exprs(OUTCOMES.map(|outcome| Expr::col(outcome).sum().cast_as(whole)))
        .from(COUNTS)
        .and_where(is_of(grain))
        .group_by_col(by)
        .take()
}

fn is_of(grain: Grain) -> Expr {
    Expr::col("is_hour").eq(grain == Grain::Hour)
}

fn calls(
    tx: &Tx,
    system: &Actor,
    from: DateTime<Utc>,
    until: DateTime<Utc>,
) -> Result<SelectStatement> {
    Ok(tx.select(system, LOG, &FIELDS)?.and_where(logged_within(from, until)).take())
}

/// When the first of some `calls` was logged.
pub(super) async fn first_time(
    tx: &Tx,
    calls: &mut SelectStatement,
) -> Result<Option<DateTime<Utc>>> {
    tx.sort(calls.column("creation").limit(1), "creation", false);
    let row = tx.db().query_one(&*calls).await?;
    let time = row.map(|row| row.try_get_by_index::<NaiveDateTime>(0)).transpose()?;
    Ok(time.map(|time| time.and_utc()))
}

/// The outcomes of some `calls`, each with its user and tool. Either is empty where a row has none.
pub(super) async fn grouped(
    db: &Conn,
    mut calls: SelectStatement,
) -> Result<Vec<(String, String, Outcomes)>> {
    let by = ["user", "tool", "status"];
    calls.columns(by).expr(Expr::col(Asterisk).count()).group_by_columns(by);
    let mut groups = Vec::new();
    for row in db.query_all(&calls).await? {
        let (user, tool, status, count): (Option<String>, Option<String>, Option<String>, i64) =
            row.try_get_many_by_index()?;
        let outcomes = Outcomes::of(status.as_deref(), count);
        groups.push((user.unwrap_or_default(), tool.unwrap_or_default(), outcomes));
    }
    Ok(groups)
}

async fn count(
    tx: &Tx,
    system: &Actor,
    from: DateTime<Utc>,
    until: DateTime<Utc>,
) -> Result<Counts> {
    let mut counts = Counts::new();
    for (user, tool, outcomes) in grouped(tx.db(), calls(tx, system, from, until)?).await? {
        for user in BTreeSet::from([user.as_str(), ALL]) {
            for tool in BTreeSet::from([tool.as_str(), ALL]) {
                *counts.entry((user.to_owned(), tool.to_owned())).or_default() += outcomes;
            }
        }
    }
    Ok(counts)
}

/// False if someone else has moved it since it was read.
async fn move_mark(db: &Conn, from: DateTime<Utc>, to: DateTime<Utc>) -> Result<bool> {
    let mut first = Query::insert();
    first
        .into_table(MARK)
        .columns(["id", "counted_until"])
        .values_panic([1_i64.into(), 0_i64.into()])
        .on_conflict(OnConflict::column("id").update_column("id").to_owned());
    db.execute(&first).await?;
    let mut update = Query::update();
    update
        .table(MARK)
        .value("counted_until", to.timestamp_micros())
        .and_where(Expr::col("counted_until").eq(from.timestamp_micros()));
    Ok(db.execute(&update).await?.rows_affected() == 1)
}

/// Rewrites one period with `counts` added. The caller holds the mark.
async fn add(db: &Conn, grain: Grain, start: DateTime<Utc>, mut counts: Counts) -> Result<()> {
    let is_this_period = Expr::col("starts_at").eq(start.timestamp());
    let mut stored = Query::select();
    stored.columns(["user_name", "tool"]).columns(OUTCOMES).from(COUNTS);
    for row in db.query_all(stored.and_where(is_of(grain).and(is_this_period.clone()))).await? {
        let (user, tool, succeeded, refused, failed) = row.try_get_many_by_index()?;
        *counts.entry((user, tool)).or_default() += Outcomes { succeeded, refused, failed };
    }
    delete(db, grain, is_this_period).await?;
    for rows in Vec::from_iter(counts).chunks(500) {
        let mut insert = Query::insert();
        let key = ["is_hour", "starts_at", "user_name", "tool"];
        insert.into_table(COUNTS).columns(key.into_iter().chain(OUTCOMES));
        for ((user, tool), Outcomes { succeeded, refused, failed }) in rows {
            let period = [(grain == Grain::Hour).into(), start.timestamp().into()];
            let numbers = [*succeeded, *refused, *failed].map(Expr::val);
            insert
                .values_panic(period.into_iter().chain([user, tool].map(Expr::val)).chain(numbers));
        }
        db.execute(&insert).await?;
    }
    Ok(())
}

async fn delete(db: &Conn, grain: Grain, periods: Expr) -> Result<()> {
    db.execute(Query::delete().from_table(COUNTS).and_where(is_of(grain).and(periods))).await?;
    Ok(())
}
