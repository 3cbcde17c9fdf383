//! The admin pages: who may open them, what a refused form keeps, and that text stays text.

use serde_json::json;

use crate::support::world::{ADMIN, CLERK, MANAGER};
use crate::support::{Agent, Browser, Fetch, Form, PASSWORD, Reply, TestSite};

const ACTIVITY: &str = "/app/-/activity";
const CONNECTIONS: &str = "/app/-/connections";
const PROFILE: &str = "/app/synapse-profile/Rentals";
const PERMISSIONS: &str = "/app/-/permissions?doctype=Depot";

async fn signed_in(site: &TestSite, user: &str) -> Browser {
    let browser = site.browser();
    browser.sign_in(user).await;
    browser
}

/// Posts fields in their order, which may repeat, with the session's CSRF token.
async fn post(browser: &Browser, action: &str, fields: &[(&str, &str)]) -> Reply {
    let form = Form::with(&browser.open(CONNECTIONS).await, "label");
    let fields = [&[("csrf_token", form.values["csrf_token"].as_str())], fields].concat();
    browser.post(&Form { action: action.into(), ..form.clone() }).form(&fields).fetch().await
}

#[track_caller]
fn assert_shows(page: &Reply, status: u16, text: &str) {
    assert!(page.status == status && page.text.contains(text), "no {text:?} in {page:?}");
}

#[tokio::test]
async fn only_admins_administer_and_only_with_the_csrf_token() {
    let site = TestSite::open().await;
    let (admin, clerk) = (signed_in(&site, ADMIN).await, signed_in(&site, CLERK).await);
    let pages = [
        "activity",
        "activity.csv",
        "access?user=Administrator",
        "settings",
        "connections/clients",
    ];
    let others = [PROFILE, PERMISSIONS, "/app/synapse-profile/-/new", "/app/synapse-log"];
    for path in pages.map(|page| format!("/app/-/{page}")).iter().map(String::as_str).chain(others)
    {
        let status = async |browser: &Browser| match browser.open(path).await {
            reply if reply.status == 303 => {
                browser.open(reply.header("Location").unwrap()).await.status
            }
            reply => reply.status,
        };
        assert_eq!([status(&admin).await, status(&clerk).await], [200, 403], "{path}");
    }
    assert!(!clerk.open("/app").await.text.contains("/app/-/fix"));

    let for_admins =
        ["fix", "install", "guardrail", "connections/clients", "connections/clients/remove"];
    let for_admins = for_admins.map(|action| format!("/app/-/{action}"));
    let for_admins = for_admins.iter().map(String::as_str).chain([PROFILE, PERMISSIONS]);
    for action in for_admins.clone() {
        assert_eq!(post(&clerk, action, &[("app", "erp")]).await.status, 403, "{action}");
    }
    let for_all = [CONNECTIONS, "/app/-/connections/revoke", "/app/-/connections/password"];
    for action in for_admins.chain(for_all) {
        let bare = Form { action: action.into(), values: Default::default() };
        assert_shows(&admin.submit(&bare).await, 403, "This form has expired");
    }
}

#[tokio::test]
async fn home_follows_the_model_provider_and_check_names_the_page() {
    let site = TestSite::open().await;
    let admin = signed_in(&site, ADMIN).await;
    // Without HTTPS, the provider's hosted client cannot connect, and its local one comes first.
    for (provider, client) in
        [("Claude", "Claude Code"), ("OpenAI", "Codex"), ("Gemini", "Gemini CLI")]
    {
        site.load(json!({"doctype": "Synapse Settings", "model_provider": provider}));
        let home = admin.open("/app").await.text;
        let first = home.split_once("name=\"client\" open>").unwrap().1.trim_start();
        assert!(first.starts_with(&format!("<summary>{client}<")), "{provider}");
    }
    site.load(json!({"doctype": "Synapse Settings", "enabled": 0}));
    let report = String::from_utf8(site.try_cli(&["check"]).stdout).unwrap();
    assert!(report.contains(&format!("Or in the desk: {}/app/synapse-settings", site.url)));
    post(&admin, "/app/-/fix", &[("check", "enabled")]).await;
    site.cli(&["check"]);
}

#[tokio::test]
async fn a_refused_profile_keeps_its_ticks_and_blocks_show_as_locks() {
    let site = TestSite::open().await;
    let blocks = json!([{"document_type": "Rental", "deny_delete": 1}]);
    site.load(json!({"doctype": "Synapse Settings", "denied_doctypes": blocks}));
    let admin = signed_in(&site, ADMIN).await;
    let fields =
        [("profile_name", "Rentals"), ("tick", "write:Depot"), ("tick", "role:Rental Clerk")];
    let page = post(&admin, "/app/synapse-profile/-/new", &fields).await;
    assert_shows(&page, 409, "aria-label=\"write on Depot\" data-open-cell checked");
    assert_shows(&page, 409, "value=\"role:Rental Clerk\" checked");
    assert_shows(&page, 409, "Locked. This site blocks agents from the action delete on Rental.");
    // A tick under a block is still sent, so that lifting the block brings it back.
    assert_shows(&admin.open(PROFILE).await, 200, "aria-label=\"delete on Rental\" checked");

    let edit = [("tick", "enabled"), ("tick", "role:Rental Clerk"), ("tick", "read:Rental")];
    let preview =
        post(&admin, PROFILE, &[&edit[..], &[("intent", "preview"), ("user", CLERK)]].concat())
            .await;
    assert_shows(
        &preview,
        200,
        "takes away:<ul><li>read on Depot</li><li>write on Rental</li></ul>",
    );
    site.agent(CLERK).ok("get_count", json!({"doctype": "Depot"})).await;
}

#[tokio::test]
async fn activity_is_for_readers_of_the_log_and_shows_an_agents_text_as_text() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let markup = "<img src=x>";
    let arguments =
        json!({"doctype": "Rental", "name": "R-1", "fieldname": "renter", "value": markup});
    let change = agent.ok("set_value", arguments).await;
    agent.call("get_doc", json!({"doctype": markup, "name": "=1+\"2\""})).await;
    site.load(json!([
        {"doctype": "Custom DocPerm", "parent": "Synapse Log", "role": "Rental Manager", "read": 1},
        {"doctype": "Property Setter", "doctype_or_field": "DocField", "doc_type": "Synapse Log",
         "field_name": "ip_address", "property": "permlevel", "property_type": "Int", "value": "1"},
    ]));
    let manager = signed_in(&site, MANAGER).await;
    let call = format!("/app/synapse-log/{}", change["call_id"].as_str().unwrap());
    for path in [ACTIVITY, &call, "/app/-/activity?doctype=%3Cimg+src%3Dx%3E&tool=%00"] {
        let page = manager.open(path).await;
        assert_shows(&page, 200, "&#60;img src=x&#62;");
        assert!(!page.text.contains(markup) && !page.text.contains("IP address"));
    }
    assert_shows(&manager.open(&call).await, 200, "<del>Ingrid</del>");
    for query in ["from=soon", "from=2031-02-01&to=2031-01-01", "from=1999-01-01&to=2031-01-01"] {
        assert_eq!(manager.open(&format!("{ACTIVITY}?{query}")).await.status, 422, "{query}");
    }
    assert_eq!(post(&manager, &call, &[("status", "Error")]).await.status, 405);

    let csv = manager.open("/app/-/activity.csv?tool=get_doc").await;
    assert_shows(&csv, 200, r#","'=1+""2""","#);
    assert!(csv.text.lines().count() == 2 && !csv.text.contains("ip_address"), "{csv:?}");
}

#[tokio::test]
async fn tokens_are_ones_own_unless_one_is_an_admin() {
    let site = TestSite::open().await;
    let (admin, clerk) = (signed_in(&site, ADMIN).await, signed_in(&site, CLERK).await);
    let managers = site.agent(MANAGER);
    let key = managers.token.split_once(':').unwrap().0;
    assert!(admin.open(CONNECTIONS).await.text.contains(key));
    assert!(!clerk.open(CONNECTIONS).await.text.contains(key));
    post(&clerk, "/app/-/connections/revoke", &[("id", key)]).await;
    managers.ok("whoami", json!({})).await;

    assert_eq!(post(&clerk, CONNECTIONS, &[("user", MANAGER), ("expires", "7")]).await.status, 403);
    assert_shows(&post(&clerk, CONNECTIONS, &[("label", "Kept")]).await, 422, "value=\"Kept\"");
    let page = post(&clerk, CONNECTIONS, &[("expires", "7")]).await;
    let token = page.text.split_once("id=\"token\">").unwrap().1.split('<').next().unwrap();
    let delete = json!({"doctype": "Rental", "name": "R-1"});
    let refusal = Agent::new(&site, token).refused("not_granted", "delete_doc", delete).await;
    assert!(refusal.contains("may only read"), "{refusal}");
    assert_eq!(site.count("synapse_api_token WHERE expires_at = created_at + 604800").await, 1);
}

#[tokio::test]
async fn a_new_password_takes_the_old_one_and_guesses_are_throttled() {
    let site = TestSite::open().await;
    let (here, elsewhere) = (signed_in(&site, CLERK).await, signed_in(&site, CLERK).await);
    let change = async |current, new, again| {
        let fields = [("current", current), ("new", new), ("again", again)];
        post(&here, "/app/-/connections/password", &fields).await
    };
    let new = "seven herons on a gate";
    assert_shows(&change(PASSWORD, "short", "short").await, 422, "between 8 and 512");
    assert_shows(&change(PASSWORD, new, PASSWORD).await, 422, "not the same");
    assert_eq!(change(PASSWORD, new, new).await.status, 303);
    assert_shows(&elsewhere.open(CONNECTIONS).await, 200, "name=\"pwd\"");
    assert_eq!(change(new, PASSWORD, PASSWORD).await.status, 303);
    for _ in 0..10 {
        assert_shows(&change(new, new, new).await, 422, "not your current password");
    }
    assert_shows(&change(PASSWORD, new, new).await, 429, "Too many wrong passwords");
}

#[tokio::test]
async fn role_permissions_bind_agents_at_once_until_they_are_reset() {
    let site = TestSite::open().await;
    let (admin, clerk) = (signed_in(&site, ADMIN).await, site.agent(CLERK));
    let depots = json!({"doctype": "Depot"});
    let fingerprint = async || {
        Form::with(&admin.open(PERMISSIONS).await, "fingerprint").values["fingerprint"].clone()
    };
    let first = fingerprint().await;
    let only = |role| [("fingerprint", first.as_str()), ("role", role), ("right", "read")];
    assert_shows(&post(&admin, PERMISSIONS, &only("")).await, 422, "Choose a role for each");
    assert_shows(&post(&admin, PERMISSIONS, &only("")[..2]).await, 422, "at least one rule");
    assert_eq!(post(&admin, PERMISSIONS, &only("Rental Manager")).await.status, 303);
    clerk.refused("not_permitted", "get_count", depots.clone()).await;
    let why = admin.open(&format!("/app/-/access?user={CLERK}")).await;
    assert_shows(&why, 200, "No role of theirs has read. These have: Rental Manager.");

    let stale = post(&admin, PERMISSIONS, &only("Rental Clerk")).await;
    assert_shows(&stale, 409, "<li>Rental Manager (level 0): read</li>");
    assert_shows(&stale, 409, "value=\"Rental Clerk\" selected");
    post(&admin, PERMISSIONS, &[("fingerprint", &fingerprint().await), ("intent", "reset")]).await;
    clerk.ok("get_count", depots).await;
}
