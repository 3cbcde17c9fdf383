//! A closed loop: each connection sends its next call as soon as the last is answered.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

pub(crate) struct Run {
    pub calls: usize,
    /// Calls a second.
    pub rate: f64,
    pub p50: Duration,
    pub p99: Duration,
}

/// Calls that are under way when the time is up are waited for, and count.
pub(crate) async fn run<F: Future<Output = ()>>(
    connections: usize,
    length: Duration,
    call: impl Fn() -> F,
) -> Run {
    let started = Instant::now();
    let connection = async || {
        let mut latencies = Vec::new();
        while latencies.is_empty() || started.elapsed() < length {
            let sent = Instant::now();
            call().await;
            latencies.push(sent.elapsed());
        }
        latencies
    };
    let all: FuturesUnordered<_> = (0..connections).map(|_| connection()).collect();
    let mut latencies = all.concat().await;
    let rate = latencies.len() as f64 / started.elapsed().as_secs_f64();
    latencies.sort();
    let percentile = |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1];
    Run { calls: latencies.len(), rate, p50: percentile(50), p99: percentile(99) }
}
