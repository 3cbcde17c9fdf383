//! Work whose caller stops waiting, as a client that hangs up does, or a job of a stopping server.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use crate::support::*;

/// Only a hang takes this long.
const FOR_EVER: Duration = Duration::from_secs(60);

fn bills() -> Json {
    json!([
        DocType::child("Line").field("qty", "Int"),
        DocType::prompted("Bill").field("total", "Int").table("lines", "Line"),
        {"doctype": "Bill", "name": "b", "lines": [{"qty": 1}]},
    ])
}

/// A site with one connection to read and one to write, so that the next caller gets the same.
async fn narrow(site: &TestSite) -> TestSite {
    let mut options = site.site.options().clone();
    options.max_connections = 2;
    site.reopen_with(vec![], options).await.unwrap()
}

/// Drops `work` when it has to wait for the `nth` time. Says whether it ended before.
async fn ends_before_wait(nth: usize, work: impl Future) -> bool {
    let (mut work, mut waits) = (pin!(work), 0);
    poll_fn(|context| {
        waits += 1;
        match work.as_mut().poll(context) {
            Poll::Pending if waits < nth => Poll::Pending,
            progress => Poll::Ready(progress.is_ready()),
        }
    })
    .await
}

#[tokio::test]
async fn work_that_is_dropped_at_any_point_leaves_its_connection_fit_for_the_next() {
    let other = TestSite::with(bills()).await;
    for nth in 1.. {
        let site = narrow(&other).await;
        let has_ended = ends_before_wait(nth, async {
            site.get("Bill", "b").await.unwrap();
            site.update("Bill", "b", json!({"total": -1})).await.unwrap();
        })
        .await;
        let afterwards = async {
            // A connection that was left in a transaction would keep the state of this read.
            site.names("Bill").await;
            other.update("Bill", "b", json!({"total": nth})).await.unwrap();
            assert_eq!(site.matching("Bill", json!({"total": nth})).await.unwrap(), "b", "{nth}");
            site.update("Bill", "b", json!({"total": 0})).await.unwrap();
            assert_eq!(other.get("Bill", "b").await.unwrap()["total"], 0, "{nth}");
            site.site.close().await.unwrap();
        };
        assert!(timeout(FOR_EVER, afterwards).await.is_ok(), "a hang after wait {nth}");
        if has_ended {
            assert!(nth > 1, "nothing was dropped");
            break;
        }
    }
}

#[tokio::test]
async fn work_that_is_dropped_before_it_has_a_connection_leaves_nothing_waiting() {
    let site = narrow(&TestSite::with(bills()).await).await;
    let runtime = tokio::runtime::Handle::current().metrics();
    let _holder = site.site.write().await.unwrap();
    let before = runtime.num_alive_tasks();
    for _ in 0..100 {
        assert!(site.site.write().now_or_never().is_none());
    }
    assert_eq!(runtime.num_alive_tasks(), before);
}
