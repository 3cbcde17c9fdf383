//! How many calls there were, when, by whom and of which tool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::AddAssign;

use chrono::{DateTime, NaiveDateTime, Utc};
use sea_orm::sea_query::{Expr, ExprTrait, SelectStatement};
use sea_orm::{ConnectionTrait, TryGetable};
use synapse_core::{Actor, Result, Tx};

use super::Activity;
use super::counts::{self, ALL, FIELDS};
use super::grain::{Grain, Periods};
use crate::Agents;
use crate::log::LOG;

/// The most log rows that are read for totals which the stored counts cannot give.
const MOST_READ: usize = 1000;
const BUSIEST: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcomes {
    pub succeeded: i64,
    pub refused: i64,
    pub failed: i64,
}

#[non_exhaustive]
pub struct Totals {
    pub all: Outcomes,
    pub grain: Grain,
    /// Each hour or day of the span, by its start.
    pub periods: Vec<(DateTime<Utc>, Outcomes)>,
    /// The busiest, first.
    pub users: Vec<(String, Outcomes)>,
    pub tools: Vec<(String, Outcomes)>,
    /// Only the latest calls were counted, because the stored counts cannot answer this reader or
    /// these filters.
    pub is_partial: bool,
}

impl Outcomes {
    pub(super) fn of(status: Option<&str>, calls: i64) -> Self {
        Self { succeeded: calls, refused: calls, failed: calls }.only(status.unwrap_or_default())
    }

    pub fn calls(self) -> i64 {
        self.succeeded + self.refused + self.failed
    }

    fn only(self, status: &str) -> Self {
        match status {
            "Success" => Self { succeeded: self.succeeded, ..Self::default() },
            "Rejected" => Self { refused: self.refused, ..Self::default() },
            "Error" => Self { failed: self.failed, ..Self::default() },
            _ => Self::default(),
        }
    }
}

impl AddAssign for Outcomes {
    fn add_assign(&mut self, other: Self) {
        self.succeeded += other.succeeded;
        self.refused += other.refused;
        self.failed += other.failed;
    }
}

impl Agents {
    /// Nothing if the reader may not read the fields that are counted.
    pub async fn totals(&self, reader: &Actor, activity: &Activity) -> Result<Option<Totals>> {
        let tx = &self.site.read().await?;
        let Some(log) = tx.doctype(LOG).filter(|_| tx.select(reader, LOG, &FIELDS).is_ok()) else {
            return Ok(None);
        };
        let (periods, from, until) = activity.bounds(tx)?;
        let start = || Tally::new(tx, reader, activity, periods, from, until);

        // The counts are of every row, so they serve only a reader to whom the rule refuses none.
        if activity.doctype.is_some()
            || activity.document.is_some()
            || !tx.may_read_all(reader, log)?
        {
            let mut tally = start();
            let is_whole = tally.read_latest().await?;
            return Ok(Some(tally.finish(!is_whole)));
        }
        if counts::are_behind(tx, &self.system).await? {
            counts::catch_up(&self.site, &self.system).await?;
        }
        loop {
            let (mut tally, mark) = (start(), counts::mark(tx.db()).await?);
            tally.read_counts().await?;
            // Had it moved, some rows would be counted twice. A busy site moves it all the time, so
            // the rows after it are left until that is known.
            if counts::mark(tx.db()).await? == mark {
                tally.count_log(Ord::max(mark, from)).await?;
                return Ok(Some(tally.finish(false)));
            }
        }
    }
}

struct Tally<'a> {
    tx: &'a Tx,
    reader: &'a Actor,
    activity: &'a Activity,
    grain: Grain,
    from: DateTime<Utc>,
    until: DateTime<Utc>,
    periods: BTreeMap<DateTime<Utc>, Outcomes>,
    users: HashMap<String, Outcomes>,
    tools: HashMap<String, Outcomes>,
}

impl<'a> Tally<'a> {
    fn new(
        tx: &'a Tx,
        reader: &'a Actor,
        activity: &'a Activity,
        periods: Periods,
        from: DateTime<Utc>,
        until: DateTime<Utc>,
    ) -> Self {
        let starts = std::iter::successors(Some(from), |start| Some(periods.end(*start)));
        let empty = starts.take_while(|start| *start < until).map(|at| (at, Outcomes::default()));
        let (grain, periods) = (periods.grain, empty.collect());
        let (users, tools) = Default::default();
        Self { tx, reader, activity, grain, from, until, periods, users, tools }
    }

    fn calls(&self, from: DateTime<Utc>, until: DateTime<Utc>) -> Result<SelectStatement> {
        self.activity.select(self.tx, self.reader, &FIELDS, from, until)
    }

    /// Counts the latest rows, and says whether that was all of them.
    async fn read_latest(&mut self) -> Result<bool> {
        let mut select = self.calls(self.from, self.until)?;
        self.tx.sort(select.columns(FIELDS).limit(MOST_READ as u64 + 1), "creation", true);
        let rows = self.tx.db().query_all(&select).await?;
        for row in rows.iter().take(MOST_READ) {
            let (time, user, tool, status): (NaiveDateTime, Option<_>, Option<_>, Option<String>) =
                row.try_get_many_by_index()?;
            let call = Outcomes::of(status.as_deref(), 1);
            self.add(time.and_utc(), user.unwrap_or_default(), tool.unwrap_or_default(), call);
        }
        Ok(rows.len() <= MOST_READ)
    }

    /// Has the database count all rows since `from`, in each period that has any.
    async fn count_log(&mut self, mut from: DateTime<Utc>) -> Result<()> {
        loop {
            let mut rest = self.calls(from, self.until)?;
            let Some(first) = counts::first_time(self.tx, &mut rest).await? else { return Ok(()) };
            from = self.periods.keys().copied().find(|start| *start > first).unwrap_or(self.until);
            let calls = self.calls(first, from)?;
            for (user, tool, outcomes) in counts::grouped(self.tx.db(), calls).await? {
                self.add(first, user, tool, outcomes);
            }
        }
    }

    async fn read_counts(&mut self) -> Result<()> {
        let Activity { user, tool, .. } = self.activity;
        let is =
            |column, name: &Option<String>| Expr::col(column).eq(name.as_deref().unwrap_or(ALL));
        let chosen = || is("user_name", user).and(is("tool", tool));
        let each = |filter: &Option<String>, all| if filter.is_some() { chosen() } else { all };

        for (start, outcomes) in self.sums("starts_at", chosen()).await? {
            self.add_to_period(DateTime::from_timestamp_secs(start).unwrap_or_default(), outcomes);
        }
        for (name, outcomes) in self.sums("user_name", each(user, is("tool", tool))).await? {
            *self.users.entry(name).or_default() += outcomes;
        }
        for (name, outcomes) in self.sums("tool", each(tool, is("user_name", user))).await? {
            *self.tools.entry(name).or_default() += outcomes;
        }
        Ok(())
    }

    async fn sums<K: TryGetable>(
        &self,
        by: &'static str,
        rows: Expr,
    ) -> Result<Vec<(K, Outcomes)>> {
        let db = self.tx.db();
        let span =
            Expr::col("starts_at").between(self.from.timestamp(), self.until.timestamp() - 1);
        let mut sums = Vec::new();
        for row in db.query_all(counts::sums(db, self.grain, by).and_where(rows.and(span))).await? {
            let (key, succeeded, refused, failed) = row.try_get_many_by_index()?;
            let all = Outcomes { succeeded, refused, failed };
            sums.push((key, self.activity.status.as_ref().map_or(all, |status| all.only(status))));
        }
        Ok(sums)
    }

    fn add(&mut self, moment: DateTime<Utc>, user: String, tool: String, outcomes: Outcomes) {
        self.add_to_period(moment, outcomes);
        *self.users.entry(user).or_default() += outcomes;
        *self.tools.entry(tool).or_default() += outcomes;
    }

    fn add_to_period(&mut self, moment: DateTime<Utc>, outcomes: Outcomes) {
        if let Some((_, period)) = self.periods.range_mut(..=moment).next_back() {
            *period += outcomes;
        }
    }

    fn finish(self, is_partial: bool) -> Totals {
        let mut all = Outcomes::default();
        self.periods.values().for_each(|period| all += *period);
        Totals {
            all,
            grain: self.grain,
            periods: self.periods.into_iter().collect(),
            users: busiest(self.users),
            tools: busiest(self.tools),
            is_partial,
        }
    }
}

fn busiest(all: HashMap<String, Outcomes>) -> Vec<(String, Outcomes)> {
    let mut named: Vec<_> =
        all.into_iter().filter(|(name, outcomes)| name != ALL && outcomes.calls() > 0).collect();
    named.sort_by_cached_key(|(name, outcomes)| (Reverse(outcomes.calls()), name.clone()));
    named.truncate(BUSIEST);
    named
}
