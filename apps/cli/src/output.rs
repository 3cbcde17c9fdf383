//! The process's own log, on standard error.

use std::io::{self, IsTerminal};
use std::{env, panic};

use synapse_core::LogFormat;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

/// The target of the few lines that say when a server starts and stops.
pub(crate) const SERVER: &str = "synapse::server";

pub(crate) fn start(format: LogFormat) {
    let log = tracing_subscriber::fmt().with_env_filter(filter()).with_writer(io::stderr);
    // A line that cannot be written, as on a full disk, would be reported with a print that panics.
    let log = log.log_internal_errors(false);
    match format {
        LogFormat::Text => log.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => {
            log.json().flatten_event(true).with_current_span(false).with_span_list(false).init();
            panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        }
    }
}

/// A bare level in `SYNAPSE_LOG` opens up only our own crates. What libraries say below a warning
/// can hold whole messages and URLs, so each of them has to be named.
fn filter() -> EnvFilter {
    let wanted = env::var("SYNAPSE_LOG").unwrap_or_default();
    let mut directives = format!("warn,rmcp=off,rustls_platform_verifier=off,{SERVER}=info");
    for directive in wanted.split(',').map(str::trim).filter(|it| !it.is_empty()) {
        let is_verbose = directive.parse().is_ok_and(|it: LevelFilter| it > LevelFilter::WARN);
        directives.extend([if is_verbose { ",synapse=" } else { "," }, directive]);
    }
    EnvFilter::new(directives)
}
