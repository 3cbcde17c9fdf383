//! Watching the statements that go to the database, by the event that the engine gives for each.

use std::cell::RefCell;
use std::fmt::Debug;
use std::sync::Once;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

thread_local! {
    static SEEN: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// The SQL that runs while `work` does, but for what begins and ends transactions and savepoints.
/// Its names are in double quotes on every database. It needs a single-threaded runtime.
pub(crate) async fn statements_in(work: impl Future) -> Vec<String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing::subscriber::set_global_default(Watcher).unwrap());
    // Another test may have first reached the event while the watcher was being installed.
    tracing::callsite::rebuild_interest_cache();
    SEEN.set(Some(Vec::new()));
    work.await;
    SEEN.take().unwrap()
}

struct Watcher;

impl Subscriber for Watcher {
    fn enabled(&self, event: &Metadata<'_>) -> bool {
        event.target() == "synapse::sql"
    }

    fn event(&self, event: &Event<'_>) {
        SEEN.with_borrow_mut(|seen| {
            let Some(seen) = seen else { return };
            event.record(&mut |_: &Field, sql: &dyn Debug| {
                let sql: String = serde_json::from_str(&format!("{sql:?}")).expect("quoted text");
                seen.push(sql.replace('`', "\""));
            });
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
