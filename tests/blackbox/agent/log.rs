//! The log across crashes and restarts, and the `audit` commands.

use chrono::{Days, Utc};
use futures_util::future::join_all;
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait, Query};
use serde_json::{Value, json};

use crate::support::TestSite;
use crate::support::world::{CLERK, MANAGER, new_rental};

#[tokio::test]
async fn what_was_answered_survives_a_crash() {
    let mut site = TestSite::open().await;
    let manager = site.agent(MANAGER);
    let calls = [("create_doc", new_rental()), ("get_count", json!({"doctype": "Rental"}))];
    let calls = calls.iter().cycle().take(16);
    let answers =
        join_all(calls.map(|(tool, arguments)| manager.ok(tool, arguments.clone()))).await;
    site.kill();

    let mut ids: Vec<_> = answers.iter().map(|answer| answer["call_id"].as_str()).collect();
    ids.sort_unstable();
    assert_eq!(Vec::from_iter(site.log().iter().map(|row| row["name"].as_str())), ids);
    site.start("serve").await;
    assert_eq!(manager.ok("get_count", json!({"doctype": "Rental"})).await["count"], 11);
}

#[tokio::test]
async fn the_audit_commands_export_verify_and_prune() {
    let site = TestSite::open().await;
    let (clerk, database) = (site.agent(CLERK), site.database().await);
    let today = Utc::now().date_naive();
    let days_ago = |days| (today - Days::new(days)).to_string();
    for age in [200, 100, 20] {
        let id = clerk.ok("whoami", json!({})).await["call_id"].take();
        // A literal, which every database reads as the column's own type.
        let noon = Expr::cust(format!("'{} 12:00:00.000000'", days_ago(age)));
        let row = Expr::col("name").eq(id.as_str());
        let mut ageing = Query::update();
        ageing.table("tabSynapse Log").value("creation", noon).and_where(row);
        database.execute(&ageing).await.unwrap();
    }
    site.agent(MANAGER).ok("get_count", json!({"doctype": "Depot"})).await;

    let export = |flags: &[&str]| site.cli(&[&["audit", "export"], flags].concat());
    assert_eq!(export(&["--user", CLERK, "--since", &days_ago(100)]).lines().count(), 2);
    assert_eq!(export(&["--until", &days_ago(100)]).lines().count(), 2);
    let row: Value = serde_json::from_str(&export(&["--user", MANAGER])).unwrap();
    assert_eq!(row["payload"], json!({"doctype": "Depot"}));

    // Backdating a row is tampering, so it takes force to drop one.
    let edited = format!("Call {} (entry 1) was edited.", site.log()[0]["name"].as_str().unwrap());
    let (verified, pruned) =
        (site.try_cli(&["audit", "verify"]), site.try_cli(&["audit", "prune"]));
    assert_eq!([verified.status.code(), pruned.status.code()], [Some(1); 2]);
    assert!(String::from_utf8_lossy(&verified.stdout).starts_with(&edited), "{verified:?}");
    assert!(String::from_utf8_lossy(&pruned.stderr).contains(&edited), "{pruned:?}");
    assert_eq!(site.cli(&["audit", "prune", "--force", "--days", "150"]), "Rows dropped: 1.\n");
    assert_eq!(site.cli(&["audit", "prune", "--force", "--days", "10"]), "Rows dropped: 2.\n");
    assert_eq!(site.cli(&["audit", "prune"]), "Rows dropped: 0.\n");
    let intact = site.cli(&["audit", "verify"]);
    assert!(intact.starts_with("The log is intact. Rows checked: 1.\nHead: 4:"), "{intact}");
    assert!(intact.contains("starts at entry 4") && intact.contains("days kept: 10"), "{intact}");
}
