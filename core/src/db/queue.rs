//! Asking a task that owns a connection for something, and giving up if it does not start in time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::{Error, Result};

pub(super) type Reply<T> = oneshot::Sender<Result<T>>;

pub(super) struct Queue<Work> {
    requests: mpsc::UnboundedSender<Request<Work>>,
    patience: Duration,
}

/// The task's end of a [`Queue`].
pub(super) type Requests<Work> = mpsc::UnboundedReceiver<Request<Work>>;

pub(super) struct Request<Work> {
    /// Set by whichever comes first: the task starting on it, or its caller giving up.
    is_claimed: Arc<AtomicBool>,
    work: Work,
}

impl<Work> Queue<Work> {
    pub(super) fn new(patience: Duration) -> (Self, Requests<Work>) {
        let (requests, received) = mpsc::unbounded_channel();
        (Self { requests, patience }, received)
    }

    /// Once the work has started, its outcome is awaited however long it takes.
    pub(super) async fn ask<T>(&self, work: impl FnOnce(Reply<T>) -> Work) -> Result<T> {
        let (reply, mut answer) = oneshot::channel();
        let is_claimed = Arc::new(AtomicBool::new(false));
        let request = Request { is_claimed: is_claimed.clone(), work: work(reply) };
        self.requests.send(request).map_err(stopped)?;
        match timeout(self.patience, &mut answer).await {
            Ok(answered) => answered.map_err(stopped)?,
            Err(_) if is_claimed.swap(true, Ordering::AcqRel) => answer.await.map_err(stopped)?,
            Err(_) => Err(Error::busy()),
        }
    }
}

impl<Work> Request<Work> {
    pub(super) fn is_abandoned(&self) -> bool {
        self.is_claimed.load(Ordering::Acquire)
    }

    /// `None` if its caller has given up, and has been told that nothing was done.
    pub(super) fn claim(self) -> Option<Work> {
        (!self.is_claimed.swap(true, Ordering::AcqRel)).then_some(self.work)
    }
}

pub(super) fn stopped<E>(_: E) -> Error {
    Error::internal("the database writer has stopped")
}
