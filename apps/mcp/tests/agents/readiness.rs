//! What the readiness report finds. The black-box tests run the commands that it offers.

use crate::support::*;

async fn check(shop: &Workshop, id: &str) -> Json {
    let report = json!(shop.agents.readiness().await.unwrap());
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(report["ready"], checks.iter().all(|check| check["status"] != "missing"));
    assert!(checks.iter().all(|check| check["fix"].is_null() == (check["status"] == "ok")));
    checks.iter().find(|check| check["id"] == id).cloned().unwrap_or_default()
}

#[tokio::test]
async fn it_says_why_a_profile_is_of_no_use() {
    let shop = Workshop::closed().await;
    assert_eq!(check(&shop, "profiles").await["status"], "missing");
    let granting = |grants: &[Json]| json!({"doctype_access": grants});
    let (read, submit) = (grant("Job", &["read"]), grant("Job", &["submit"]));
    for (change, overall, own, finding) in [
        (json!({}), "missing", "warning", "No enabled user holds"),
        (json!({"roles": [{"role": "Fitter"}]}), "missing", "warning", "grants nothing"),
        (json!({"allow_scripts": 1}), "missing", "ok", "only allows scripts"),
        (granting(&[grant("Synapse Log", &["read"])]), "missing", "warning", "read on Synapse Log"),
        (granting(&[read.clone(), submit]), "ok", "warning", "can use: submit on Job."),
        (granting(&[read]), "ok", "ok", "Grants: 1."),
        (json!({"full_access": 1}), "ok", "warning", "Full Access"),
    ] {
        shop.profile("Shop", change).await;
        let found = check(&shop, "profile:Shop").await;
        assert_says(found["message"].as_str().unwrap(), finding);
        assert_eq!(
            (&check(&shop, "profiles").await["status"], &found["status"]),
            (&json!(overall), &json!(own))
        );
    }
}

#[tokio::test]
async fn it_names_blocks_and_really_tries_the_log() {
    let shop = Workshop::open().await;
    shop.block("Client", &[]).await;
    assert_says(check(&shop, "blocks").await["message"].as_str().unwrap(), "Client");
    assert_says(check(&shop, "profile:Shop").await["message"].as_str().unwrap(), "read on Client");

    assert_eq!(check(&shop, "log").await["status"], "ok");
    assert!(shop.log().await.is_empty(), "the trial left a row");
    shop.set_log_broken(true).await;
    assert_eq!(check(&shop, "log").await["status"], "missing");
}
