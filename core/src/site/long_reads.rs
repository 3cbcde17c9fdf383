//! Reports, exports and aggregates can keep a reading connection for seconds. They take turns with
//! half of those connections, so that the rest are always there for tokens, documents and lists.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::db::Database;
use crate::{Error, Result, Tx};

pub(super) fn turns(database: &Database) -> Arc<Semaphore> {
    Arc::new(Semaphore::new((database.reading_connections as usize / 2).max(1)))
}

impl Tx {
    /// Nothing in a write or inside another long read, which have their connection already.
    pub(crate) async fn wait_for_long_read(&self) -> Result<Option<OwnedSemaphorePermit>> {
        if self.is_writable() || self.long_read.is_some() {
            return Ok(None);
        }
        let turn = self.site.0.long_reads.clone().acquire_owned();
        let turn = timeout(self.site.options().write_wait, turn).await;
        turn.map_err(|_| Error::busy())?.map(Some).map_err(Error::internal)
    }
}
