//! Printing figures, in Markdown.

use std::time::{Duration, Instant};

/// Starts a table whose columns hold figures, but for the first.
pub(crate) fn table(headings: &[&str]) {
    println!("| {} |\n|---|{}", headings.join(" | "), "--:|".repeat(headings.len() - 1));
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

/// To the nearest whole number, with its thousands set apart.
pub(crate) fn whole(number: f64) -> String {
    match number.round() as u64 {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", whole((large / 1000) as f64), large % 1000),
    }
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub(crate) fn progress(what: &str, started: Instant) {
    eprintln!("[{what}: {:.1} s]", started.elapsed().as_secs_f64());
}
