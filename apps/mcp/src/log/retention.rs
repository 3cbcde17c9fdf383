//! Dropping old rows. They go from the start of the chain, and a signed anchor takes their place.
//!
//! Each is verified first. Otherwise whoever could edit the database would need only to backdate a
//! row, and the site itself would remove it and sign for that.

use std::time::Instant;

use chrono::{DateTime, Duration, Utc};
use serde_json::json;
use synapse_core::{Actor, Error, Query, Result, Site, Tx};

use super::chain::{ANCHOR, Anchor, Archive, Chain, Checker, Link, Note, POSITION, Walk};
use super::{LOG, activity};
use crate::Agents;
use crate::policy::Policy;

/// What goes in one transaction. On SQLite every call waits for that to end.
const BATCH_ROWS: usize = 250;
const BATCH_BYTES: usize = 2 << 20;

/// After each batch it rests for this many times as long. Otherwise calls would get one turn for
/// each batch, and those of another process none: SQLite's lock has no queue.
const REST: u32 = 3;
const LONGEST_REST: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtABreak {
    Stop,
    GoOn,
}

impl Agents {
    /// Drops the rows older than `days`, or than the site's retention, and counts them. It fails
    /// at a row that does not verify, and keeps that and all after it.
    pub async fn prune_log(&self, days: Option<u32>) -> Result<u64> {
        prune(&self.site, &self.system, days, AtABreak::Stop).await
    }

    /// The same, for a log whose breaks have been looked into: their evidence goes with the rows.
    pub async fn prune_broken_log(&self, days: Option<u32>) -> Result<u64> {
        prune(&self.site, &self.system, days, AtABreak::GoOn).await
    }
}

/// The rows that may go.
struct Expired {
    /// The last row of each batch.
    ends: Vec<Link>,
    /// No row that stays is older, but for the moments between two commits.
    until: DateTime<Utc>,
    problem: Option<String>,
}

/// 0 days keeps everything.
pub(crate) async fn prune(
    site: &Site,
    system: &Actor,
    days: Option<u32>,
    at_a_break: AtABreak,
) -> Result<u64> {
    let policy = site.read().await?.settings::<Policy>().await?;
    let days = days.unwrap_or(policy.settings.log_retention_days);
    let time = Utc::now();
    let cutoff = time.checked_sub_signed(Duration::days(days.into()));
    let Some(cutoff) = cutoff.filter(|cutoff| days > 0 && *cutoff > DateTime::UNIX_EPOCH) else {
        return Ok(0);
    };
    let chain = &Chain::of(site, system)?;
    chain.link_all().await?;
    let mut anchor = chain.read_note::<Anchor>(ANCHOR).await?;
    if anchor.is_forged && at_a_break == AtABreak::Stop {
        return Err(stopped("The note of where it left off was altered."));
    }
    let expired =
        find(chain, &anchor.content.last, cutoff, policy.settings.archive_log, at_a_break).await?;

    let (mut dropped, mut rest) = (0, None);
    for end in expired.ends {
        if let Some(rest) = rest {
            tokio::time::sleep(rest).await;
        }
        let started = Instant::now();
        let mut filters =
            vec![json!([POSITION, "<=", end.position]), json!([POSITION, "is", "set"])];
        if at_a_break == AtABreak::Stop {
            filters.push(json!([POSITION, ">", anchor.content.last.position]));
        }
        let end = Anchor { last: end, time, cutoff };
        let (old, new, rows) = (&anchor, &end, &Query::new(filters.into(), &[]));
        let drop_batch =
            async move |tx: &mut Tx| match chain.replace_note(tx.db(), ANCHOR, old, new).await? {
                true => tx.prune(system, LOG, rows.clone()).await.map(Some),
                false => Ok(None),
            };
        // Another run has got ahead, and will see it through.
        let Some(count) = site.transact(drop_batch).await? else { return Ok(dropped) };
        dropped += count;
        rest = Some(LONGEST_REST.min(started.elapsed() * REST));
        anchor = Note::written(chain, ANCHOR, end)?;
    }
    if dropped > 0 {
        activity::forget_before(site, system, expired.until).await?;
    }
    match expired.problem {
        Some(problem) if chain.read_note::<Anchor>(ANCHOR).await?.content == anchor.content => {
            Err(stopped(&problem))
        }
        _ => Ok(dropped),
    }
}

/// Follows the chain as far as `cutoff`, and archives what it passes.
async fn find(
    chain: &Chain<'_>,
    anchor: &Link,
    cutoff: DateTime<Utc>,
    is_archived: bool,
    at_a_break: AtABreak,
) -> Result<Expired> {
    let mut expired = Expired { ends: Vec::new(), until: cutoff, problem: None };
    let mut walk = Walk::after(chain, anchor.position);
    let mut checker = Checker::new(chain, anchor.clone(), None);
    let (mut archive, mut last) = (None, anchor.clone());
    let (mut rows, mut bytes) = (0, 0);
    while let Some(row) = walk.next().await? {
        let time: DateTime<Utc> = row.get("creation").parse().unwrap_or_default();
        if time >= cutoff {
            break;
        }
        if !checker.follow(&row) && at_a_break == AtABreak::Stop {
            expired.until = time;
            expired.problem = checker.breaks.first().map(ToString::to_string);
            break;
        }
        if is_archived && archive.is_none() {
            archive = Some(Archive::begin(chain, anchor)?);
        }
        archive.iter_mut().try_for_each(|archive| archive.add(&row))?;
        last = checker.at.clone();
        (rows, bytes) = (rows + 1, bytes + row.bytes());
        if rows == BATCH_ROWS || bytes >= BATCH_BYTES {
            expired.ends.push(last.clone());
            (rows, bytes) = (0, 0);
        }
    }
    archive.map(|archive| archive.finish(&last)).transpose()?;
    if last != *expired.ends.last().unwrap_or(anchor) {
        expired.ends.push(last);
    }
    Ok(expired)
}

fn stopped(problem: &str) -> Error {
    Error::conflict(format!(
        "Retention stopped where the log's chain is broken, to keep the evidence. {problem} Once that has been looked into, `synapse audit prune --force` goes on."
    ))
}
