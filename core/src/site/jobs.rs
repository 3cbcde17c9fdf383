//! Scheduled jobs. A lease in the database lets one node run each, whichever asks first.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict, Query};

use super::{Site, state};
use crate::error::Faults;
use crate::{Actor, Result, Tx};

const TABLE: &str = "synapse_job";
const HOUR: i64 = 60 * 60;
/// A job is due this much early, so that an hourly check does not push each run an hour later.
const EARLY: i64 = HOUR / 2;
/// After this long, a job whose node has died is run by another.
const LEASE: i64 = HOUR;

#[doc(hidden)]
impl Site {
    /// Runs each job that has not finished within its period. Call it at start and every hour.
    ///
    /// Once the site is closing, a script is let finish, since it may not be safe to repeat. An
    /// app's job is broken off, and left for the next node that asks.
    pub async fn run_due_jobs(&self, system: &Actor) -> Result<()> {
        system.require_system("run jobs")?;
        let installed = state::installed_apps(self.db()).await?;
        let apps = self.registry().apps.iter().filter(|app| installed.contains_key(app.name));
        let jobs: Vec<_> = apps.flat_map(|app| &app.jobs).collect();
        let mut faults = Faults::default();
        for (name, job) in jobs {
            if !self.claim_job(name, TimeDelta::days(1)).await? {
                continue;
            }
            let outcome = tokio::select! {
                outcome = job(self, system) => Some(outcome),
                () = self.closing() => None,
            };
            match outcome.map(|outcome| faults.keep(outcome.map_err(|e| e.at(name)))) {
                Some(Some(())) => self.release_job(name, true).await?,
                Some(None) => {}
                None => self.release_job(name, false).await?,
            }
        }
        let scripts = self.read().await?.schema().scripts.clone();
        for job in &scripts.jobs {
            if self.claim_job(&job.key, job.period).await?
                && faults.keep(job.run(self, system).await).is_some()
            {
                self.release_job(&job.key, true).await?;
            }
        }
        faults.finish()
    }

    pub async fn job_finished_at(&self, name: &str) -> Result<Option<DateTime<Utc>>> {
        let query = Query::select()
            .column("finished_at")
            .from(TABLE)
            .and_where(Expr::col("name").eq(name))
            .take();
        let seconds =
            self.db().query_one(&query).await?.map(|row| row.try_get_by_index::<Option<i64>>(0));
        Ok(seconds.transpose()?.flatten().and_then(DateTime::from_timestamp_secs))
    }

    /// Refreshes the statistics by which the database plans queries, after much has changed.
    pub async fn analyze(&self) -> Result<()> {
        self.transact(async |tx: &mut Tx| tx.dialect().analyze(&tx.conn).await).await
    }

    async fn claim_job(&self, name: &str, period: TimeDelta) -> Result<bool> {
        let now = Utc::now().timestamp();
        let since = now - period.num_seconds() + EARLY;
        if self.is_closing()
            || self.job_finished_at(name).await?.is_some_and(|at| at.timestamp() > since)
        {
            return Ok(false);
        }
        let mut known = Query::insert();
        known
            .into_table(TABLE)
            .columns(["name", "leased_until"])
            .values_panic([name.into(), 0_i64.into()])
            .on_conflict(OnConflict::column("name").do_nothing_on(["name"]).to_owned());
        let mut claim = Query::update();
        claim
            .table(TABLE)
            .value("leased_until", now + LEASE)
            .and_where(Expr::col("name").eq(name))
            .and_where(Expr::col("leased_until").lte(now))
            .and_where(Expr::col("finished_at").is_null().or(Expr::col("finished_at").lte(since)));
        let (known, claim) = (&known, &claim);
        let work = async move |tx: &mut Tx| {
            tx.conn.execute(known).await?;
            Ok(tx.conn.execute(claim).await?.rows_affected() == 1)
        };
        self.transact(work).await
    }

    async fn release_job(&self, name: &str, is_finished: bool) -> Result<()> {
        let mut release = Query::update();
        release.table(TABLE).value("leased_until", 0_i64).and_where(Expr::col("name").eq(name));
        if is_finished {
            release.value("finished_at", Utc::now().timestamp());
        }
        let release = &release;
        self.transact(async move |tx: &mut Tx| Ok(tx.conn.execute(release).await.map(drop)?)).await
    }
}
