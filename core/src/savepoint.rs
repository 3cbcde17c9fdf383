//! Undoing part of a transaction.

use std::sync::Arc;

use sea_orm::ConnectionTrait;

use crate::site::Config;
use crate::tx::Outdated;
use crate::{Error, Result, Tx};

/// A state that a transaction can go back to. Savepoints nest, and end in reverse order.
#[must_use]
pub struct Savepoint {
    name: String,
    config: Arc<Config>,
    outdated: Outdated,
    depth: usize,
    written_by_hooks: usize,
    recorded: usize,
}

#[doc(hidden)]
impl Tx {
    /// From here on no DocType can change, because not every database could take that back.
    pub async fn savepoint(&mut self) -> Result<Savepoint> {
        if self.has_failed {
            return Err(Error::internal("a transaction with a failed write cannot go on"));
        }
        self.freeze_schema();
        self.savepoints += 1;
        let name = format!("part_{}", self.savepoints);
        self.conn.execute_unprepared(&format!("SAVEPOINT {name}")).await?;
        Ok(Savepoint {
            name,
            config: self.config.clone(),
            outdated: self.outdated,
            depth: self.depth,
            written_by_hooks: self.written_by_hooks.len(),
            recorded: self.recorded.as_ref().map_or(0, Vec::len),
        })
    }

    /// Keeps what was done since, as part of the transaction.
    pub async fn release(&mut self, savepoint: Savepoint) -> Result<()> {
        self.savepoints -= 1;
        self.conn.execute_unprepared(&format!("RELEASE SAVEPOINT {}", savepoint.name)).await?;
        Ok(())
    }

    /// Undoes what was done since, a failed write included. The transaction can then go on.
    pub async fn roll_back_to(&mut self, savepoint: Savepoint) -> Result<()> {
        self.conn.roll_back_to(&savepoint.name).await?;
        self.config = savepoint.config.clone();
        self.outdated = savepoint.outdated;
        self.depth = savepoint.depth;
        self.has_failed = false;
        self.written_by_hooks.truncate(savepoint.written_by_hooks);
        if let Some(recorded) = &mut self.recorded {
            recorded.truncate(savepoint.recorded);
        }
        self.release(savepoint).await
    }
}
