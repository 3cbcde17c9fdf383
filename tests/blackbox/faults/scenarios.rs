//! What goes wrong. Each scenario waits for the site to serve again, by itself, before the next fault.

use std::process::Stdio;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::database_server::DatabaseServer;
use super::small_disk::SmallDisk;
use super::{Manners, Traffic, company, seed, setting};
use crate::support::{TestSite, empty_database, new_database};

/// Far more than this traffic needs. It counts memory that is reserved and never used, as stacks are.
const MEMORY_MIB: u64 = 1024;

fn kills() -> u64 {
    setting("KILLS", 6)
}

/// How often each of the other faults strikes.
fn rounds() -> u64 {
    (kills() / 10).max(2)
}

async fn serve(site: &mut TestSite, database: &str) {
    company::found(site, database);
    site.start("serve").await;
}

/// Chooses when a fault strikes.
struct Fate(StdRng);

impl Fate {
    fn new() -> Self {
        Self(StdRng::seed_from_u64(seed()))
    }

    async fn wait_within(&mut self, span: Duration) {
        sleep(span.mul_f64(self.0.random())).await;
    }

    /// Waits for a random moment, which in every other round is inside a schema change. Gives the
    /// node that is then making that.
    async fn moment(&mut self, traffic: &Traffic, round: u64) -> Option<usize> {
        traffic.goes_on().await;
        if round.is_multiple_of(2) {
            let (node, duration) = traffic.changes_schema().await;
            self.wait_within(duration).await;
            return Some(node);
        }
        self.wait_within(Duration::from_millis(200)).await;
        None
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_is_killed() {
    let (mut site, mut fate) = (TestSite::missing(), Fate::new());
    serve(&mut site, &empty_database()).await;
    let traffic = Traffic::start(&[&site], Manners::Polite);
    let mut start_time = Duration::ZERO;
    for round in 0..kills() {
        fate.moment(&traffic, round).await;
        site.kill();
        // Now and then once more, while it recovers.
        if round % 4 == 2 {
            let mut command = site.command(&["serve", "--listen", "127.0.0.1:0"]);
            let mut recovering = command.stderr(Stdio::null()).spawn().unwrap();
            fate.wait_within(start_time).await;
            recovering.kill().unwrap();
            recovering.wait().unwrap();
        }
        let began = Instant::now();
        site.start("serve").await;
        start_time = began.elapsed();
    }
    traffic.goes_on().await;
    traffic.finish(&mut site).await.assert_kept(&site, "kill -9", kills()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_two_nodes_dies() {
    let (mut first, mut fate) = (TestSite::missing(), Fate::new());
    serve(&mut first, &empty_database()).await;
    let mut second = first.another_node();
    second.start("serve").await;
    let traffic = Traffic::start(&[&first, &second], Manners::Polite);
    let mut nodes = [first, second];
    for round in 0..rounds() {
        let victim =
            fate.moment(&traffic, round).await.unwrap_or_else(|| fate.0.random_range(0..2));
        nodes[victim].kill();
        traffic.goes_on().await;
        nodes[victim].start("serve").await;
    }
    let [mut first, mut second] = nodes;
    second.kill();
    traffic.goes_on().await;
    let journal = traffic.finish(&mut first).await;
    journal.assert_kept(&first, "one of two nodes dies", rounds() + 1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a database server"]
async fn the_database_restarts() {
    let shared = new_database().unwrap();
    let (kind, _) = shared.split_once(':').unwrap();
    let database = DatabaseServer::start(kind);
    let (mut site, mut fate) = (TestSite::missing(), Fate::new());
    company::found(&site, &database.run(&["new", kind]));
    // Short, so that calls are put off while the database is away, and do not just wait for it.
    site.set_env("SYNAPSE_WRITE_WAIT_SECONDS", "2");
    site.start("serve").await;
    let traffic = Traffic::start(&[&site], Manners::Polite);
    for round in 0..rounds() {
        fate.moment(&traffic, round).await;
        database.run(&[if round % 3 == 1 { "halt" } else { "crash" }]);
        traffic.is_put_off().await;
        database.run(&["resume"]);
    }
    traffic.goes_on().await;
    traffic.finish(&mut site).await.assert_kept(&site, "database restart", rounds()).await;
}

/// Always on SQLite. What a server does about its own disk is up to that server.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs user namespaces, which some systems deny"]
async fn the_disk_fills_up() {
    let (disk, mut site) = SmallDisk::with_missing_site();
    let mut fate = Fate::new();
    serve(&mut site, "sqlite:site.db").await;
    let traffic = Traffic::start(&[&site], Manners::Polite);
    for round in 0..rounds() {
        fate.moment(&traffic, round).await;
        disk.fill();
        // Long enough for the server's output to use up its last page too.
        for _ in 0..8 {
            traffic.is_put_off().await;
        }
        disk.make_room();
    }
    traffic.goes_on().await;
    let journal = traffic.finish(&mut site).await;
    disk.copy_out(&site);
    journal.assert_kept(&site, "full disk", rounds()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_hang_up_and_dawdle() {
    const STALLED: usize = 20;
    let mut site = TestSite::missing();
    if cfg!(target_os = "linux") {
        site.cap_memory(MEMORY_MIB);
    }
    serve(&mut site, &empty_database()).await;
    let traffic = Traffic::start(&[&site], Manners::Rude);
    for _ in 0..rounds() {
        let _stalled = join_all((0..STALLED).map(|_| traffic.stalled_client())).await;
        traffic.writes(25).await;
    }
    let journal = traffic.finish(&mut site).await;
    let faults = journal.unanswered + rounds() * STALLED as u64;
    journal.assert_kept(&site, "rude clients", faults).await;
}
