//! The job that links committed rows. The note of the head is its lease: the node that replaces it
//! links the batch, and any other that read the same head finds it moved and writes nothing.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, Utc};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{CaseStatement, Expr, ExprTrait, SelectStatement, UpdateStatement};
use synapse_core::{Error, ErrorKind, Result, Tx};

use super::notes::HEAD;
use super::{CHAIN_HASH, Chain, LINKED_AT, Link, POSITION, PREVIOUS, ROW_HASH};
use crate::Agents;
use crate::log::LOG;

const BATCH: usize = 250;
/// A statement looks each of its rows up among all of them.
const ROWS_IN_A_STATEMENT: usize = 25;
const PAUSE: Duration = Duration::from_secs(2);

impl Agents {
    /// Links new log rows every few seconds, until the site is closing. Every node may run it.
    pub async fn keep_log_linked(self) {
        while !self.site.is_closing() {
            // A long import holds SQLite's writer, and nothing is logged meanwhile.
            if let Some(error) =
                self.link_log().await.err().filter(|it| it.kind() != ErrorKind::Busy)
            {
                tracing::warn!(%error, detail = error.detail(), "the log was not linked");
            }
            let _ = tokio::time::timeout(PAUSE, self.site.closing()).await;
        }
    }

    /// Links the rows that have committed, so that their removal would show.
    pub async fn link_log(&self) -> Result<()> {
        Chain::of(&self.site, &self.system)?.link_all().await
    }
}

impl Chain<'_> {
    /// Links at least the rows that had committed when it began.
    pub(crate) async fn link_all(&self) -> Result<()> {
        while self.link_batch().await? {}
        Ok(())
    }

    /// When the row that has waited longest was logged.
    pub(crate) async fn unlinked_since(&self) -> Result<Option<DateTime<Utc>>> {
        let tx = self.site.read().await?;
        let row = tx.db().query_one(self.unlinked(&tx)?.column("creation").limit(1)).await?;
        let time = row.map(|row| row.try_get_by_index::<Option<NaiveDateTime>>(0)).transpose()?;
        Ok(time.flatten().map(|time| time.and_utc()))
    }

    /// Says whether more may be waiting.
    async fn link_batch(&self) -> Result<bool> {
        // In this order: if the head has not moved by the write, nobody has linked these rows.
        let head = self.read_note::<Link>(HEAD).await?;
        let reader = self.site.read().await?;
        let mut select = self.unlinked(&reader)?;
        let rows = reader.db().rows(select.columns(["name", ROW_HASH]).limit(BATCH as u64)).await?;
        if rows.is_empty() {
            return Ok(false);
        }
        let mut links = vec![head.content.clone()];
        if head.is_forged {
            // To build on it would be to sign it. This leaves a break that can never be mended.
            links[0].hash = "forged".into();
        }
        let now = Utc::now().timestamp();
        for row in &rows {
            let (name, hash): (String, Option<String>) = (row.get(0)?, row.get(1)?);
            let (last, hash) = (&links[links.len() - 1], hash.unwrap_or_default());
            links.push(self.after(last, &name, &hash, &now.to_string()));
        }
        let (head, links, count) = (&head, &links, rows.len());
        let write = async move |tx: &mut Tx| {
            if !self.replace_note(tx.db(), HEAD, head, &links[count]).await? {
                return Ok(false);
            }
            let mut linked = 0;
            for from in (0..count).step_by(ROWS_IN_A_STATEMENT) {
                let part = &links[from..=Ord::min(count, from + ROWS_IN_A_STATEMENT)];
                linked += tx.db().write_rows(&update(part, now)).await?;
            }
            if linked != count as u64 {
                return Err(Error::internal("log rows vanished while they were being linked"));
            }
            Ok(true)
        };
        Ok(!self.site.transact(write).await? || rows.len() == BATCH)
    }

    fn unlinked(&self, tx: &Tx) -> Result<SelectStatement> {
        let mut select = tx.select(self.system, LOG, &[])?;
        select.and_where(Expr::col(POSITION).is_null());
        tx.sort(&mut select, POSITION, false);
        tx.sort(&mut select, "name", false);
        Ok(select)
    }
}

/// One statement for all but the first of `links`, which is where they go on from.
fn update(links: &[Link], time: i64) -> UpdateStatement {
    let by_name = |value: fn(&Link, &Link) -> Expr| {
        links.windows(2).fold(CaseStatement::new(), |cases, pair| {
            cases.case(Expr::col("name").eq(&pair[1].call), value(&pair[0], &pair[1]))
        })
    };
    sea_orm::sea_query::Query::update()
        .table(format!("tab{LOG}"))
        .value(POSITION, by_name(|_, link| link.position.into()))
        .value(CHAIN_HASH, by_name(|_, link| link.hash.as_str().into()))
        .value(LINKED_AT, time)
        .value(PREVIOUS, by_name(|previous, _| previous.call.as_str().into()))
        .and_where(Expr::col("name").is_in(links[1..].iter().map(|link| &link.call)))
        .to_owned()
}
