//! The task that owns SQLite's one writing connection.
//!
//! It lends its open transaction to one caller at a time, later ones under a savepoint, and
//! commits when nobody is waiting. Callers that arrive together so share one flush to disk. None of them is
//! answered before that flush, and if it fails they all fail.

use std::time::{Duration, Instant};

use sea_orm::{DatabaseConnection, Statement};
use tokio::sync::{mpsc, oneshot};

use super::checkpoint::Checkpoints;
use super::transaction::{Transaction, WritingConnection};
use crate::db::queue::{Queue, Reply, Request, Requests, stopped};
use crate::{Error, Result};

/// How long a commit takes on new members, which bounds the wait of its first.
const GATHERING: Duration = Duration::from_millis(20);

pub(in crate::db) struct Writer {
    queue: Queue<Work>,
    /// Closed once the task has ended.
    stop: mpsc::Sender<()>,
    /// Only to close it.
    connection: DatabaseConnection,
}

enum Work {
    Lend(Reply<Lease>),
    Append(Vec<Statement>, Reply<()>),
}

/// The writer's transaction, on loan. Dropping it undoes what was done with it.
pub(in crate::db) struct Lease(Option<(Transaction, oneshot::Sender<Returned>)>);

struct Returned {
    transaction: Transaction,
    keep: Option<Reply<()>>,
    alone: bool,
}

impl Writer {
    pub(super) fn start(
        connection: WritingConnection,
        mut checkpoints: Checkpoints,
        patience: Duration,
    ) -> Self {
        let (queue, mut requests) = Queue::new(patience);
        let (stop, mut stopping) = mpsc::channel(1);
        let writer = Self { queue, stop, connection: connection.pool() };
        tokio::spawn(async move {
            while let Some(first) = tokio::select! {
                first = requests.recv() => first,
                _ = stopping.recv() => None,
            } {
                share_commit(&connection, first, &mut requests).await;
                checkpoints.tend().await;
            }
            checkpoints.close().await;
            drop(stopping);
        });
        writer
    }

    /// Waits for the commit that is under way, if any.
    pub(in crate::db) async fn close(&self) -> Result<()> {
        let _ = self.stop.send(()).await;
        self.stop.closed().await;
        Ok(self.connection.close_by_ref().await?)
    }

    pub(in crate::db) async fn lease(&self) -> Result<Lease> {
        self.queue.ask(Work::Lend).await
    }

    pub(in crate::db) async fn append(&self, statements: Vec<Statement>) -> Result<()> {
        self.queue.ask(|reply| Work::Append(statements, reply)).await
    }
}

impl Lease {
    pub(in crate::db) fn transaction(&self) -> &Transaction {
        &self.0.as_ref().expect("a lease is returned only as it is consumed").0
    }

    pub(in crate::db) async fn commit(mut self, alone: bool) -> Result<()> {
        let (reply, committed) = oneshot::channel();
        self.give_back(Some(reply), alone);
        committed.await.map_err(stopped)?
    }

    fn give_back(&mut self, keep: Option<Reply<()>>, alone: bool) {
        if let Some((transaction, writer)) = self.0.take() {
            let _ = writer.send(Returned { transaction, keep, alone });
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.give_back(None, false);
    }
}

impl Work {
    fn fail(self, error: Error) {
        match self {
            Self::Lend(reply) => drop(reply.send(Err(error))),
            Self::Append(_, reply) => drop(reply.send(Err(error))),
        }
    }
}

async fn share_commit(
    connection: &WritingConnection,
    first: Request<Work>,
    queue: &mut Requests<Work>,
) {
    if first.is_abandoned() {
        return;
    }
    let transaction = match connection.begin().await {
        Ok(transaction) => transaction,
        Err(error) => {
            return first.claim().into_iter().for_each(|work| work.fail(error.clone().into()));
        }
    };
    let mut members = Vec::new();
    let outcome = gather(transaction, first, queue, &mut members).await;
    if outcome.is_err() {
        connection.discard().await;
    }
    for member in members {
        let _ = member.send(outcome.clone());
    }
}

/// Serves requests until none waits, then commits. `members` are those who await the outcome.
async fn gather(
    mut transaction: Transaction,
    first: Request<Work>,
    queue: &mut Requests<Work>,
    members: &mut Vec<Reply<()>>,
) -> Result<()> {
    let started = Instant::now();
    let mut next = Some(first);
    while let Some(request) = next.take() {
        match request.claim() {
            None => {}
            Some(Work::Append(statements, reply)) => {
                members.push(reply);
                for statement in statements {
                    transaction.execute(statement).await?;
                }
            }
            Some(Work::Lend(reply)) => {
                let alone;
                (transaction, alone) = lend(transaction, reply, members).await?;
                if members.is_empty() {
                    return Ok(transaction.driver.rollback().await?);
                }
                if alone {
                    break;
                }
            }
        }
        if started.elapsed() < GATHERING {
            next = queue.try_recv().ok();
        }
    }
    Ok(transaction.driver.commit().await?)
}

async fn lend(
    transaction: Transaction,
    reply: Reply<Lease>,
    members: &mut Vec<Reply<()>>,
) -> Result<(Transaction, bool)> {
    // The first member has nobody's work to protect. That matters to a long import, since under a
    // savepoint each statement costs more the more has been written.
    let needs_savepoint = !members.is_empty();
    if needs_savepoint && let Err(error) = transaction.command("SAVEPOINT lease").await {
        let error = Error::from(error);
        Work::Lend(reply).fail(error.clone());
        return Err(error);
    }
    let (writer, returned) = oneshot::channel();
    // If the caller has gone, the lease is dropped here and comes straight back.
    drop(reply.send(Ok(Lease(Some((transaction, writer))))));
    let Returned { transaction, keep, alone } = returned.await.map_err(stopped)?;
    let is_kept = keep.is_some();
    members.extend(keep);
    if needs_savepoint {
        if !is_kept {
            transaction.command("ROLLBACK TO lease").await?;
        }
        transaction.command("RELEASE lease").await?;
    }
    Ok((transaction, alone))
}
