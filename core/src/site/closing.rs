//! Ending in good order: work that must not be cut off, and closing the database after it.

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Site;
use crate::Result;
use crate::unbroken::see_through;

#[derive(Default)]
pub(super) struct Closing {
    has_begun: watch::Sender<bool>,
    /// Each task holds a receiver, so the channel closes when the last has ended.
    tasks: watch::Sender<()>,
}

#[doc(hidden)]
impl Site {
    /// Starts a task that goes on whether or not anyone waits for it, and that a stopping server
    /// lets finish.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        tokio::spawn(self.counted(Box::pin(task)))
    }

    /// As [`spawn`](Self::spawn), for a task so brief that handing it to another thread would be
    /// much of its cost. It runs as part of its caller, for as long as that waits for it.
    pub async fn see_through<T: Send + 'static>(&self, task: BoxFuture<'static, T>) -> T {
        see_through(Box::pin(self.counted(task)), || true).await
    }

    fn counted<T>(&self, task: BoxFuture<'static, T>) -> impl Future<Output = T> + use<T> {
        let running = self.0.closing.tasks.subscribe();
        async move {
            let _running = running;
            task.await
        }
    }

    /// Tells whatever runs on this handle to finish what it is doing, and to start nothing more.
    pub fn begin_closing(&self) {
        self.0.closing.has_begun.send_replace(true);
    }

    pub fn is_closing(&self) -> bool {
        *self.0.closing.has_begun.borrow()
    }

    /// Waits until [`begin_closing`](Self::begin_closing) has been called.
    pub async fn closing(&self) {
        // It fails only without a sender, and `self` holds that.
        let _ = self.0.closing.has_begun.subscribe().wait_for(|has_begun| *has_begun).await;
    }

    /// Waits until no task from [`spawn`](Self::spawn) is left.
    pub async fn settled(&self) {
        self.0.closing.tasks.closed().await;
    }

    /// Waits for the connections that are in use, and closes them all. The last process to close
    /// an SQLite database leaves it whole in one file.
    pub async fn close(&self) -> Result<()> {
        self.0.database.close().await
    }
}
