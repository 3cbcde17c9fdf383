//! Futures that must not be dropped half-way.

use std::future::poll_fn;

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

struct SpawnOnDrop<T: Send + 'static, F: Fn() -> bool> {
    task: Option<BoxFuture<'static, T>>,
    must_end: F,
    runtime: Handle,
}

impl<T: Send, F: Fn() -> bool> Drop for SpawnOnDrop<T, F> {
    fn drop(&mut self) {
        if let Some(task) = self.task.take().filter(|_| (self.must_end)()) {
            self.runtime.spawn(task);
        }
    }
}

/// Runs `task` as part of its caller. If that stops waiting at a point from which the task
/// `must_end`, the task goes on by itself.
pub(crate) async fn see_through<T: Send + 'static>(
    task: BoxFuture<'static, T>,
    must_end: impl Fn() -> bool,
) -> T {
    let mut unfinished = SpawnOnDrop { task: Some(task), must_end, runtime: Handle::current() };
    poll_fn(move |context| {
        // Taken out, so that one that panics is not run again.
        let mut task = unfinished.task.take().expect("it is not polled after its end");
        let progress = task.as_mut().poll(context);
        unfinished.task = progress.is_pending().then_some(task);
        progress
    })
    .await
}
