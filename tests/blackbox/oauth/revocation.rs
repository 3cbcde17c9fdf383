use std::time::{Duration, Instant};

use serde_json::json;

use super::client::{Client, Tokens, age, assert_refused, browser_of, works};
use crate::support::world::{CLERK, MANAGER};
use crate::support::{Form, PASSWORD, TestSite};

#[tokio::test]
async fn an_access_token_goes_alone_and_a_refresh_token_takes_its_grant() {
    let site = TestSite::open().await;
    let (client, browser) = (Client::public(&site).await, browser_of(&site, CLERK).await);
    let (first, bystander) =
        (client.connect(&browser, &[]).await, client.connect(&browser, &[]).await);

    let wrong_hint = [("token_type_hint", "refresh_token")];
    assert_eq!(client.revoke(&first.access, &wrong_hint).await.status, 200);
    assert!(!works(&site, &first.access).await);
    let second = Tokens::of(&client.refresh(&first.refresh, &[]).await);
    assert!(works(&site, &second.access).await);

    assert_eq!(client.revoke(&second.refresh, &[]).await.status, 200);
    assert!(!works(&site, &second.access).await);
    for token in [first.refresh, second.refresh] {
        assert_refused(&client.refresh(&token, &[]).await, "invalid_grant", "revoked");
    }
    assert!(works(&site, &bystander.access).await);
}

#[tokio::test]
async fn only_its_own_client_can_revoke_a_token() {
    let site = TestSite::open().await;
    let confidential = json!({"token_endpoint_auth_method": "client_secret_post"});
    let (client, other) =
        (Client::register(&site, confidential).await, Client::public(&site).await);
    let tokens = client.connect(&browser_of(&site, CLERK).await, &[]).await;

    for token in ["unknown", &tokens.access, &tokens.refresh] {
        let reply = other.revoke(token, &[]).await;
        assert_eq!((reply.status, reply.text.as_str()), (200, ""));
    }
    for (change, error) in [
        (("client_secret", "wrong"), "invalid_client"),
        (("client_id", ""), "invalid_client"),
        (("token", ""), "invalid_request"),
    ] {
        assert_refused(&client.revoke(&tokens.refresh, &[change]).await, error, change);
    }
    assert!(works(&site, &tokens.access).await);
}

#[tokio::test]
async fn every_new_password_disconnects_the_users_apps_and_nobody_elses() {
    let site = TestSite::open().await;
    let client = Client::public(&site).await;
    let bystander = client.connect(&browser_of(&site, MANAGER).await, &[]).await;
    let api_token = site.cli(&["token", "create", "--user", CLERK]);

    for way in ["import", "link", "desk"] {
        let browser = browser_of(&site, CLERK).await;
        let (tokens, code) =
            (client.connect(&browser, &[]).await, client.code(&browser, &[]).await);
        if way == "import" {
            site.load(json!({"doctype": "User", "name": CLERK, "new_password": PASSWORD}));
        } else {
            let page = match way {
                "link" => site.cli(&["user", "invite", CLERK]),
                _ => "/app/-/connections/password".to_owned(),
            };
            let form = Form::with(&browser.open(page.trim()).await, "again");
            let form = form.set("current", PASSWORD).set("new", PASSWORD).set("again", PASSWORD);
            assert_eq!(browser.submit(&form).await.status, 200, "{way}");
        }
        assert!(!works(&site, &tokens.access).await, "{way}");
        assert_refused(&client.refresh(&tokens.refresh, &[]).await, "invalid_grant", way);
        assert_refused(&client.exchange(&code, &[]).await, "invalid_grant", way);
        assert_eq!(browser.open("/").await.text.contains("Signed in as"), way == "desk");
    }
    assert!(works(&site, &bystander.access).await && works(&site, api_token.trim()).await);
}

#[tokio::test]
async fn the_daily_sweep_drops_what_has_expired_and_nothing_else() {
    let mut site = TestSite::open().await;
    let tables = ["session", "throttle", "oauth_code", "oauth_token", "oauth_grant"]
        .map(|table| format!("synapse_{table}"));
    let client = Client::public(&site).await;
    client.connect(&browser_of(&site, MANAGER).await, &[]).await;
    for table in &tables {
        age(&site, table, "expires_at", 30 * 86_400).await;
    }
    let live = client.connect(&browser_of(&site, CLERK).await, &[]).await;
    Client::public(&site).await;
    age(&site, "synapse_oauth_client", "created_at", 30 * 86_400).await;

    site.kill();
    site.execute("DELETE FROM synapse_job").await;
    site.start("serve").await;
    let deadline = Instant::now() + Duration::from_secs(60);
    while site.count("synapse_oauth_client").await > 1 {
        assert!(Instant::now() < deadline, "the job did not run");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    for table in &tables {
        let expired = format!("{table} WHERE expires_at <= {}", chrono::Utc::now().timestamp());
        assert_eq!(site.count(&expired).await, 0);
        assert!(site.count(table).await > 0, "{table}");
    }
    assert!(works(&site, &live.access).await);
}
