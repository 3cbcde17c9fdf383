//! An exchange with a database server is never broken off, even if its caller stops waiting.
//!
//! sqlx's driver for MariaDB would lose its place in the protocol. The pool then waits for ever for
//! the connection, or lends it out inside a transaction that nobody ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::unbroken::see_through;

tokio::task_local! {
    static HAS_CONNECTION: Arc<AtomicBool>;
}

/// For an exchange on a connection that the caller holds.
pub(super) async fn on_own<T: Send + 'static>(
    exchange: impl Future<Output = T> + Send + 'static,
) -> T {
    see_through(Box::pin(exchange), || true).await
}

/// For one that first waits for a pool. Until it has a connection it may be dropped, so that
/// callers who have gone do not queue in front of the others.
pub(super) async fn on_pool<T: Send + 'static>(
    exchange: impl Future<Output = T> + Send + 'static,
) -> T {
    let has_connection = Arc::new(AtomicBool::new(false));
    let exchange = Box::pin(HAS_CONNECTION.scope(has_connection.clone(), exchange));
    see_through(exchange, move || has_connection.load(Ordering::Relaxed)).await
}

/// A server's pool calls this as it hands a connection to the task that asked.
pub(super) fn note_connection() {
    let _ = HAS_CONNECTION.try_with(|it| it.store(true, Ordering::Relaxed));
}
