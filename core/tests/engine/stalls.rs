//! Slow work that must leave room for everything else.

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use synapse_core::{App, Error, Report};
use tokio::sync::Semaphore;

use crate::support::*;

#[tokio::test]
async fn reports_that_do_not_end_leave_connections_for_other_calls() {
    static END: Semaphore = Semaphore::const_new(0);
    let report = Report::new("Slow", "Ends when it is told to.", |_, _| {
        Box::pin(async { Err(Error::input(format!("Ended: {}", END.acquire().await.is_ok()))) })
    });
    let fixtures = json!([DocType::prompted("Bill").field("total", "Int")]);
    let site =
        TestSite::with_apps(vec![App::new("slow").report(report.reads("User"))], fixtures).await;

    let mut runs = Vec::new();
    // More than any database has reading connections.
    for _ in 0..32 {
        let mut tx = site.site.read().await.unwrap();
        let (report, actor) = (tx.report(&site.actor, "Slow").await.unwrap(), &site.actor);
        runs.push(async move { tx.run_report(actor, &report, &Object::new(), 1).await.map(drop) });
    }
    let mut reports = FuturesUnordered::from_iter(runs);
    let others = async {
        site.insert("Bill", json!({"name": "b", "total": 7})).await.unwrap();
        assert_eq!(site.get("Bill", "b").await.unwrap()["total"], 7);
        assert_eq!(site.names("Bill").await, "b");
    };
    tokio::select! {
        biased;
        ended = reports.next() => panic!("a report ended: {ended:?}"),
        () = others => {}
    }
    END.add_permits(1);
    while let Some(outcome) = reports.next().await {
        outcome.refused(InvalidInput, "Ended: true");
    }
}

#[tokio::test]
async fn a_new_password_does_not_hold_its_locks_behind_a_burst_of_logins() {
    let site = TestSite::with(json!([user(ANN, &[])])).await;
    let guess = |_| site.site.verify_password(ANN, "a wrong guess").map(Result::unwrap);
    let mut logins: FuturesUnordered<_> = (0..400).map(guess).collect();
    logins.next().await;
    tokio::select! {
        // Some are still waiting after this many.
        _ = logins.by_ref().take(350).count() => panic!("the logins went first"),
        set = site.update("User", ANN, json!({"new_password": "correct horse"})) => drop(set.unwrap()),
    }
}
