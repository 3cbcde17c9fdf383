//! The two fixed rules, and how far `allow_config_writes` bends the second.

use crate::support::*;

async fn with_full_access() -> Workshop {
    let shop = Workshop::open().await;
    let roles = json!([{"role": "System Manager"}, {"role": "Shop Owner"}]);
    shop.profile("Everything", json!({"full_access": 1, "roles": roles})).await;
    shop
}

fn create(doctype: &str, values: Json) -> (&'static str, Json) {
    ("create_doc", json!({"doctype": doctype, "values": values}))
}

fn update(doctype: &str, name: &str, values: Json) -> (&'static str, Json) {
    ("update_doc", json!({"doctype": doctype, "name": name, "values": values}))
}

fn allowed_writes() -> [(&'static str, Json); 5] {
    [
        create("Role", json!({"role_name": "Apprentice"})),
        create("User", json!({"email": "new@example.com", "roles": [{"role": "Apprentice"}]})),
        create("User Permission", json!({"user": OWNER, "allow": "Client", "for_value": "Anvil"})),
        create("Custom Field", json!({"dt": "Client", "fieldname": "phone", "fieldtype": "Data"})),
        update("User", FITTER, json!({"last_name": "Fitter"})),
    ]
}

#[tokio::test]
async fn nothing_reaches_credentials_settings_or_the_log() {
    let shop = with_full_access().await;
    shop.settings(json!({"allow_config_writes": 1})).await;
    let admin = shop.agent(ADMIN).await;
    let listed = admin.ok("list_available_doctypes", json!({})).await.to_string();
    for doctype in [
        "Synapse Settings",
        "synapse profile",
        " SYNAPSE LOG ",
        "OAuth Settings",
        "OAuth Client",
        "SSO Provider",
        "SSO Binding",
        "Version",
    ] {
        assert!(!listed.to_lowercase().contains(doctype.to_lowercase().trim()), "{listed}");
        for (tool, arguments) in [
            ("get_list", json!({"doctype": doctype})),
            ("describe_doctype", json!({"doctype": doctype})),
            update(doctype, doctype, json!({"enabled": 0})),
        ] {
            assert_says(&admin.refused("not_granted", tool, arguments).await, "never reachable");
        }
    }
}

#[tokio::test]
async fn configuration_is_read_only_until_a_system_manager_is_let_in() {
    let shop = with_full_access().await;
    let (admin, owner) = (shop.agent(ADMIN).await, shop.agent(OWNER).await);
    assert_eq!(
        admin.ok("get_count", json!({"doctype": "User", "filters": {"name": FITTER}})).await["count"],
        1
    );
    let zone = json!({"doctype": "System Settings", "fieldname": "time_zone"});
    assert_eq!(admin.ok("get_value", zone).await["found"], true);
    for (tool, arguments) in allowed_writes() {
        admin.refused("not_granted", tool, arguments).await;
    }

    shop.settings(json!({"allow_config_writes": 1})).await;
    for (tool, arguments) in allowed_writes() {
        owner.refused("not_granted", tool, arguments.clone()).await;
        admin.ok(tool, arguments).await;
    }
    shop.profile("Everything", json!({"full_access": 0})).await;
    let (tool, arguments) = create("Role", json!({"role_name": "Ungranted"}));
    admin.refused("not_granted", tool, arguments).await;
}

#[tokio::test]
async fn some_configuration_is_always_left_to_people() {
    let shop = with_full_access().await;
    shop.settings(json!({"allow_config_writes": 1})).await;
    let limit = |user| json!({"user": user, "allow": "Client", "for_value": "Bellows"});
    shop.import(with(limit(ADMIN), json!({"doctype": "User Permission", "name": "mine"}))).await;
    let admin = shop.agent(ADMIN).await;
    let password = "a password of the agent's choosing";
    let my_roles = json!({"parent_doctype": "User", "parent_name": ADMIN, "child_field": "roles"});
    let link_to = |doctype| json!({"fieldname": "peek", "fieldtype": "Link", "options": doctype});
    let setter = |doctype, field, property, value| {
        let values =
            json!({"doc_type": doctype, "field_name": field, "property": property, "value": value});
        create("Property Setter", with(values, json!({"doctype_or_field": "DocField"})))
    };
    for ((tool, arguments), cause) in [
        (("delete_doc", json!({"doctype": "User", "name": FITTER})), "may not delete"),
        (
            ("run_operation", json!({"doctype": "User", "name": FITTER, "operation": "x"})),
            "may not operate",
        ),
        (update("User", FITTER, json!({"new_password": password})), "password"),
        (create("User", json!({"email": "new@example.com", "new_password": password})), "password"),
        (setter("User", "new_password", "default", password), "password"),
        (setter("System Settings", "disable_user_pass_login", "default", "1"), "redefine"),
        (setter("Server Script", "script", "default", "1"), "redefine"),
        (setter("has role", "role", "default", "System Manager"), "redefine"),
        (update("User", &ADMIN.to_uppercase(), json!({"last_name": "Root"})), "its own user"),
        (("add_child", with(my_roles, json!({"values": {"role": "Shop Owner"}}))), "its own user"),
        (
            create("User Permission", with(limit(ADMIN), json!({"for_value": "Anvil"}))),
            "its own user",
        ),
        (update("User Permission", "mine", limit(OWNER)), "its own user"),
        (
            create("Custom DocPerm", json!({"parent": "synapse log", "role": "Fitter", "read": 1})),
            "never reachable",
        ),
        (
            create("Custom Field", with(link_to("Client"), json!({"dt": "Synapse Profile"}))),
            "never reachable",
        ),
        (
            create("Custom Field", with(link_to("Synapse Log"), json!({"dt": "Client"}))),
            "never reachable",
        ),
        (setter("Synapse Settings", "enabled", "label", "On"), "never reachable"),
        (
            create(
                "DocType",
                json!({"name": "Peek", "module": "Custom", "fields": [link_to("Synapse Log")]}),
            ),
            "never reachable",
        ),
    ] {
        assert_says(&admin.refused("not_granted", tool, arguments).await, cause);
    }

    let (tool, arguments) = setter("Client", "town", "default", "Derby");
    admin.ok(tool, arguments).await;

    // Only Administrator has the right to share a profile, so only they get as far as the rule.
    let share = json!({"user": FITTER, "share_doctype": "Synapse Profile", "share_name": "Shop"});
    let (tool, arguments) = create("DocShare", with(share, json!({"read": 1})));
    shop.agent("Administrator").await.refused("not_granted", tool, arguments).await;
}
