//! Servers that are measured by turns, so that a noisy moment hits them alike.

use std::time::Duration;

use crate::client::Client;
use crate::dataset::{CLERK, Invoice};
use crate::fill::Filled;
use crate::options::Options;
use crate::process::Server;
use crate::report::whole;
use crate::workload::{Tool, Workload};
use crate::{floor, load};

pub(crate) struct Contender<'a> {
    filled: &'a Filled,
    pub servers: Vec<Server>,
    client: Client,
    workload: Workload<'a>,
    log_table: &'static str,
}

/// The runs of one tool at one number of connections, from the slowest to the fastest.
#[derive(Default)]
pub(crate) struct Figure {
    runs: Vec<load::Run>,
    processor_time: Option<Duration>,
}

impl<'a> Contender<'a> {
    pub(crate) async fn synapse(filled: &'a Filled, nodes: usize) -> Self {
        let token = filled.site.token(CLERK);
        let servers = filled.site.serve_nodes(nodes).await;
        let client = Client::new(servers.iter().map(|node| node.address).collect(), &token);
        let workload = Workload::new(&filled.dataset, Invoice::is_visible_to_clerk);
        Self { filled, servers, client, workload, log_table: crate::fill::LOG_TABLE }
    }

    pub(crate) async fn floor(filled: &'a Filled) -> Self {
        let server = floor::start(&filled.site.database_url()).await;
        let client = Client::new(vec![server.address], "none");
        let workload = Workload::new(&filled.dataset, |_| true);
        Self { filled, servers: vec![server], client, workload, log_table: floor::LOG_TABLE }
    }

    /// Adds a run to each figure, and checks in the database what their answers promised.
    async fn round(&self, tool: Tool, figures: &mut [(usize, Figure)], length: Duration) {
        let counts = || (self.client.answered(), self.workload.calls(Tool::CreateDoc));
        let (before, stored) = (counts(), self.filled.last_rows(self.log_table).await);
        let call = || self.workload.call(&self.client, tool);
        for (connections, figure) in figures {
            load::run(*connections, length / 10, call).await;
            let started = self.processor_time();
            figure.runs.push(load::run(*connections, length, call).await);
            figure.runs.sort_by(|a, b| a.rate.total_cmp(&b.rate));
            let used = self.processor_time().zip(started).map(|(now, started)| now - started);
            figure.processor_time = used.map(|it| it + figure.processor_time.unwrap_or_default());
        }
        assert_eq!(
            self.filled.rows_after(self.log_table, &stored).await,
            (counts().0 - before.0, counts().1 - before.1),
            "one log row for each call, and one invoice for each create_doc"
        );
        // Or that work would fall in the next one's run.
        self.filled.wait_for_the_chain().await;
    }

    fn processor_time(&self) -> Option<Duration> {
        self.servers.iter().map(Server::processor_time).sum()
    }
}

/// For each number of connections, the figure of each contender.
pub(crate) async fn alternate<const N: usize>(
    contenders: [&Contender<'_>; N],
    tool: Tool,
    connections: &[usize],
    options: &Options,
) -> Vec<(usize, [Figure; N])> {
    let empty = |_| Vec::from_iter(connections.iter().map(|count| (*count, Figure::default())));
    let mut figures = contenders.map(empty);
    for _ in 0..options.runs {
        for (contender, figures) in contenders.iter().zip(&mut figures) {
            contender.round(tool, figures, options.run_length).await;
        }
    }
    let across = |count: &usize| (*count, figures.each_mut().map(|each| each.remove(0).1));
    connections.iter().map(across).collect()
}

impl Figure {
    pub(crate) fn median(&self) -> &load::Run {
        &self.runs[self.runs.len() / 2]
    }

    pub(crate) fn rate(&self) -> f64 {
        self.median().rate
    }

    /// Calls a second: the median, and the range.
    pub(crate) fn rates(&self) -> String {
        let [slowest, fastest] = [0, self.runs.len() - 1].map(|at| whole(self.runs[at].rate));
        format!("{} ({slowest}–{fastest})", whole(self.rate()))
    }

    /// In microseconds.
    pub(crate) fn processor_time_per_call(&self) -> String {
        let calls: usize = self.runs.iter().map(|run| run.calls).sum();
        self.processor_time.map_or("?".into(), |time| whole(time.as_micros() as f64 / calls as f64))
    }
}
