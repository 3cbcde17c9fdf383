//! Connecting to a database, losing it, and being killed in the middle of changing it.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DbBackend, TransactionTrait};
use serde_json::json;

use crate::support::world::{self, MANAGER, new_rental};
use crate::support::{Fetch, Relay, TestSite, new_database};

fn failed_init(database: &str) -> String {
    let site = TestSite::missing();
    let output = site.try_cli(&["init", "--database-url", database]);
    assert_eq!(output.status.code(), Some(1));
    assert!(!site.path("site/synapse.toml").exists());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn an_unusable_database_is_named_without_its_password() {
    let nobody = TestSite::missing().url.replace("http://", "");
    for scheme in ["postgres", "mariadb", "oracle"] {
        let message =
            failed_init(&format!("{scheme}://ada:hunter2@{nobody}/books?password=hunter2"));
        assert!(
            message.contains(&format!("{nobody}/books")) && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_second_site_cannot_take_over_a_database() {
    let site = TestSite::fresh();
    let message = failed_init(&site.database_url());
    assert!(message.contains("another key"), "{message}");
}

#[tokio::test]
#[ignore = "needs a database server"]
async fn a_certificate_from_an_unknown_authority_is_refused() {
    let url = new_database().unwrap();
    let (without_authority, _) = url.rsplit_once('&').unwrap();
    let message = failed_init(without_authority);
    assert!(message.contains("certificate"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a database server"]
async fn a_lost_connection_is_a_clean_error_and_then_heals() {
    let relay = Relay::to(&new_database().unwrap()).await;
    let mut site = TestSite::missing();
    site.cli(&["init", "--url", &site.url, "--database-url", &relay.url]);
    site.set_env("SYNAPSE_WRITE_WAIT_SECONDS", "5");
    site.load([world::rentals(), world::open_doors()].concat());
    site.start("serve").await;
    let manager = site.agent(MANAGER);
    manager.ok("create_doc", new_rental()).await;

    relay.go_down();
    let params = json!({"name": "create_doc", "arguments": new_rental()});
    let reply = manager
        .post(
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
                .to_string(),
        )
        .await;
    assert_eq!(reply.status, 503);
    assert!(
        reply.header("Retry-After").is_some() && !reply.text.contains("127.0.0.1"),
        "{}",
        reply.text
    );
    assert_eq!(site.get("/healthz").fetch().await.status, 503);

    relay.come_back();
    // Long enough for every pooled connection to be tried before it is used.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(manager.ok("create_doc", new_rental()).await["name"], "RENT-0002");
    assert_eq!(site.log().len(), 2);
}

/// The import is killed while it waits for a series that the test holds. On MariaDB the column has
/// changed type by then, while the definition that says so is not committed. The server runs on.
#[tokio::test]
#[ignore = "needs a database server"]
async fn a_change_of_type_that_is_killed_leaves_the_old_one_and_can_be_run_again() {
    let site = TestSite::open().await;
    let field = |kind: &str| json!({"doctype": "Custom Field", "dt": "Depot", "fieldname": "bays", "fieldtype": kind});
    site.load(json!([field("Data"), {"doctype": "Depot", "name": "Harbour", "bays": "12"}]));
    let manager = site.agent(MANAGER);

    let database = site.database().await;
    let holder = database.begin().await.unwrap();
    holder.execute_unprepared("INSERT INTO synapse_series VALUES ('rent-', 0)").await.unwrap();
    let depot = json!({"doctype": "Depot", "name": "Quay", "bays": 3});
    let rental = json!({"doctype": "Rental", "renter": "Liv", "depot": "Quay"});
    let file = site.path("change.json");
    std::fs::write(&file, json!([field("Int"), depot, rental]).to_string()).unwrap();
    let mut import = site.command(&["import", file.to_str().unwrap()]).spawn().unwrap();
    let waiting = match database.get_database_backend() {
        DbBackend::Postgres => {
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        }
        _ => {
            "information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT INTO `synapse_series%'"
        }
    };
    while site.count(waiting).await == 0 {
        assert!(import.try_wait().unwrap().is_none(), "the import never got that far");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    import.kill().unwrap();
    import.wait().unwrap();
    holder.rollback().await.unwrap();

    let bays = json!({"doctype": "Depot", "name": "Harbour", "fieldname": "bays"});
    assert_eq!(manager.ok("get_value", bays.clone()).await["value"], "12");
    assert_eq!(manager.ok("get_count", json!({"doctype": "Depot"})).await["count"], 2);
    site.load(field("Int"));
    assert_eq!(manager.ok("get_value", bays).await["value"], 12);
}

#[tokio::test]
async fn another_systems_database_is_left_alone() {
    let site = TestSite::fresh();
    site.execute("DROP TABLE synapse_site").await;
    let message = failed_init(&site.database_url());
    assert!(message.contains("another system's tables"), "{message}");
}
