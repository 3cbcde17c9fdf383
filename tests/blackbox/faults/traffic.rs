//! Agents that work at once, until they are told to finish.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::company::BOOKKEEPER;
use super::courier::{Courier, Manners};
use super::journal::Journal;
use super::worker::Worker;
use super::{seed, stories};
use crate::support::{PATIENCE, TestSite};

const SELLERS: u64 = 6;

/// It needs a runtime with several threads, since starting and ending processes blocks one.
pub(crate) struct Traffic {
    nodes: Vec<Courier>,
    journal: watch::Sender<Journal>,
    is_stopping: Arc<AtomicBool>,
    workers: JoinSet<()>,
}

impl Traffic {
    /// Each call goes to any of the nodes, which serve a site from `company::found`.
    pub(crate) fn start(nodes: &[&TestSite], manners: Manners) -> Self {
        let token = nodes[0].agent(BOOKKEEPER).token;
        let mut traffic = Self {
            nodes: nodes.iter().map(|node| Courier::to(node, &token)).collect(),
            journal: watch::Sender::default(),
            is_stopping: Arc::default(),
            workers: JoinSet::new(),
        };
        for number in 0..=SELLERS {
            let worker = Worker {
                name: format!("agent {number}"),
                rng: StdRng::seed_from_u64(seed() << 8 | number),
                nodes: traffic.nodes.clone(),
                manners,
                journal: traffic.journal.clone(),
                is_stopping: traffic.is_stopping.clone(),
            };
            match number {
                0 => traffic.workers.spawn(stories::keep_changing_fields(worker)),
                _ => traffic.workers.spawn(stories::keep_selling(worker)),
            };
        }
        traffic
    }

    /// Waits for more writes to succeed than can be under way now.
    pub(crate) async fn goes_on(&self) {
        self.writes(2 * SELLERS).await;
    }

    pub(super) async fn writes(&self, count: u64) {
        let goal = self.journal.borrow().writes_answered + count;
        self.until("the site does not serve", |it| (it.writes_answered >= goal).then_some(())).await
    }

    /// Waits for as many calls to be told to come back later as there are agents.
    pub(super) async fn is_put_off(&self) {
        let goal = self.journal.borrow().put_off + SELLERS;
        self.until("no call is put off", |journal| (journal.put_off > goal).then_some(())).await
    }

    /// Waits until a schema change has been sent. Gives the node, and about how long it will take.
    pub(super) async fn changes_schema(&self) -> (usize, Duration) {
        let sent = |it: &Journal| Some((it.changing_schema?, it.schema_change_time));
        self.until("the schema does not change", sent).await
    }

    /// A client that has begun a call, and sends no more for as long as it is kept.
    pub(super) async fn stalled_client(&self) -> TcpStream {
        self.nodes[0].announce(1000).await.expect("a connection")
    }

    /// Lets each agent end its call, and stops the last node, so that nothing is under way.
    pub(crate) async fn finish(self, site: &mut TestSite) -> Journal {
        self.is_stopping.store(true, Ordering::Relaxed);
        timeout(PATIENCE, self.workers.join_all()).await.expect("an answer to every agent");
        site.signal("TERM");
        assert_eq!(site.exit_code().await, Some(0));
        assert!(!site.server_output().contains("panicked"));
        self.journal.send_replace(Journal::default())
    }

    /// Fails at the first wrong answer, which may be why the wait would never end.
    async fn until<T>(&self, complaint: &str, wanted: impl Fn(&Journal) -> Option<T>) -> T {
        let mut changes = self.journal.subscribe();
        let wait = changes.wait_for(|it| wanted(it).is_some() || !it.surprises.is_empty());
        let journal = timeout(PATIENCE, wait).await.expect(complaint).expect("a journal");
        assert!(journal.surprises.is_empty(), "wrong answers: {:#?}", journal.surprises);
        wanted(&journal).expect("what was waited for")
    }
}
