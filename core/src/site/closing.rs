//! Ending in good order: work that must not be cut off, and closing the database after it.

use std::future::poll_fn;

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Site;
use crate::Result;

#[derive(Default)]
pub(super) struct Closing {
    has_begun: watch::Sender<bool>,
    /// Each task holds a receiver, so the channel closes when the last has ended.
    tasks: watch::Sender<()>,
}

struct SpawnOnDrop<T: Send + 'static> {
    task: Option<BoxFuture<'static, T>>,
    running: watch::Receiver<()>,
    runtime: Handle,
}

impl<T: Send> Drop for SpawnOnDrop<T> {
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            let running = self.running.clone();
            self.runtime.spawn(async move {
                let _running = running;
                task.await
            });
        }
    }
}

#[doc(hidden)]
impl Site {
    /// Starts a task that goes on whether or not anyone waits for it, and that a stopping server
    /// lets finish.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let (running, task) = (self.0.closing.tasks.subscribe(), Box::pin(task));
        tokio::spawn(async move {
            let _running = running;
            task.await
        })
    }

    /// As [`spawn`](Self::spawn), for a task so brief that handing it to another thread would be
    /// much of its cost. It runs as part of its caller, for as long as that waits for it.
    pub async fn see_through<T: Send + 'static>(&self, task: BoxFuture<'static, T>) -> T {
        let (running, runtime) = (self.0.closing.tasks.subscribe(), Handle::current());
        let mut unfinished = SpawnOnDrop { task: Some(task), running, runtime };
        poll_fn(|context| {
            // Taken out, so that one that panics is not run again.
            let mut task = unfinished.task.take().expect("it is not polled after its end");
            let progress = task.as_mut().poll(context);
            unfinished.task = progress.is_pending().then_some(task);
            progress
        })
        .await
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
