//! How many statements a call takes, from its token to its log row.

use sea_orm::{ConnectionTrait, DbBackend, Statement};

use crate::support::*;

/// On SQLite. The servers add their locks. Lower a number when a tool gets cheaper.
const PINNED: &[(&str, usize)] = &[
    ("the first call after a change to the configuration", 22),
    ("whoami", 2),
    ("list_available_doctypes", 2),
    ("describe_doctype", 3),
    ("get_doc", 4),
    ("get_value", 3),
    ("get_list", 3),
    ("get_count", 3),
    ("get_child_rows", 4),
    ("aggregate", 3),
    ("search_docs", 4),
    ("run_report", 3),
    ("run_sql_query", 2),
    ("create_doc", 12),
    ("import_rows", 18),
    ("update_doc", 9),
    ("set_value", 9),
    ("replace_in_field", 9),
    ("add_child", 11),
    ("set_child_value", 10),
    ("set_child_rows", 11),
    ("delete_child", 11),
    ("undo_call", 15),
    ("add_comment", 9),
    ("attach_file", 11),
    ("get_file", 4),
    ("get_history", 8),
    ("list_my_calls", 6),
    ("run_operation", 7),
    ("submit_doc", 10),
    ("cancel_doc", 12),
    ("amend_doc", 17),
    ("delete_doc", 16),
    ("list_workflow_inbox", 6),
    ("apply_workflow_action", 16),
];

/// A workshop where the owner has `size` of everything: roles, profiles, User Permissions, jobs,
/// and in `J-1` parts, each from another client.
async fn shop_of(size: usize) -> Workshop {
    let shop = Workshop::open().await;
    let each = |make: &dyn Fn(usize) -> Json| Json::from_iter((0..size).map(make));
    let role = |n: usize| json!({"role": format!("Role {n}")});
    let may_see = |client: String| json!({"doctype": "User Permission", "user": OWNER, "allow": "Client", "for_value": client});
    let roles = Json::from_iter((0..size).map(role).chain([json!({"role": "Shop Owner"})]));
    let documents = [
        json!([
            {"doctype": "Custom Field", "dt": "Job Part", "fieldname": "maker", "fieldtype": "Link", "options": "Client"},
            {
                "doctype": "Custom DocPerm", "parent": "Job", "role": "Shop Owner", "read": 1, "write": 1,
                "create": 1, "delete": 1, "submit": 1, "cancel": 1, "amend": 1,
            },
            // The limit is counted from the log every so often, whatever the tool.
            {"doctype": "Synapse Settings", "calls_per_minute": 0, "enable_sql_tool": 1},
            may_see("Anvil".into()),
        ]),
        each(&|n| json!({"doctype": "Role", "role_name": role(n)["role"]})),
        each(&|n| json!({"doctype": "Client", "name": format!("Maker {n}")})),
        each(&|n| may_see(format!("Maker {n}"))),
        each(&|n| {
            json!({
                "doctype": "Synapse Profile", "profile_name": format!("Profile {n}"),
                "roles": [role(n)], "doctype_access": [grant("Job", &["read"])], "allow_scoped_sql": 1,
                "guardrails": [{"document_type": "Job", "rule": "Hide Fields", "fields": "serial"}],
            })
        }),
        each(&|n| {
            jobs(json!({"name": format!("J-{n}-more"), "client": "Anvil", "parts": rows(2)}))
        }),
        json!([{"doctype": "User", "email": OWNER, "roles": roles}]),
    ];
    shop.import(documents.iter().flat_map(|it| it.as_array().unwrap().clone()).collect()).await;
    let named = (0..size).map(|n| with(row(n), json!({"name": format!("p{n}")})));
    shop.import(job(json!({"parts": Json::from_iter(named)}))).await;
    shop
}

fn row(number: usize) -> Json {
    json!({"part": "Nut", "qty": 1, "rate": 2, "maker": format!("Maker {number}")})
}

fn rows(count: usize) -> Json {
    (0..count).map(row).collect()
}

/// In this order they all succeed. `import_rows` takes statements for each document that it writes,
/// and `set_child_rows` one for each row that it changes, so both are given two.
fn calls(size: usize) -> Vec<(&'static str, Json)> {
    let edit = |row: &str| json!({"row_name": row, "changes": {"qty": 9}});
    vec![
        ("whoami", json!({})),
        ("list_available_doctypes", json!({})),
        ("describe_doctype", jobs(json!({}))),
        ("get_doc", job(json!({}))),
        ("get_value", job(json!({"fieldname": "total"}))),
        ("get_list", jobs(json!({"limit": 100}))),
        ("get_count", jobs(json!({}))),
        ("get_child_rows", parts(json!({"limit": 100}))),
        ("aggregate", jobs(json!({"metrics": ["sum:total"], "group_by": ["name"]}))),
        ("search_docs", json!({"text": "anvil", "doctypes": ["Job"]})),
        ("run_report", json!({"report": "Jobs by Client"})),
        ("run_sql_query", json!({"query": "SELECT name FROM `tabJob`"})),
        ("create_doc", jobs(json!({"values": {"client": "Anvil", "parts": rows(size)}}))),
        ("import_rows", jobs(json!({"csv": "client\nAnvil\nAnvil"}))),
        ("update_doc", job(json!({"values": {"hours": 7}}))),
        ("set_value", set("hours", 8)),
        ("replace_in_field", job(json!({"field": "notes", "find": "Oil", "replace": "Wax"}))),
        ("add_child", parts(json!({"values": row(0)}))),
        ("set_child_value", parts(edit("p1"))),
        ("set_child_rows", parts(json!({"edits": [edit("p0"), edit("p2")]}))),
        ("delete_child", parts(json!({"row_name": "p0"}))),
        ("undo_call", json!({})),
        ("add_comment", job(json!({"text": "Rang the client."}))),
        ("attach_file", job(json!({"file_name": "quote.txt", "content": "35"}))),
        ("get_file", job(json!({}))),
        ("get_history", job(json!({}))),
        ("list_my_calls", json!({})),
        ("run_operation", job(json!({"operation": "quote", "args": {"factor": 2}}))),
        ("submit_doc", job(json!({}))),
        ("cancel_doc", job(json!({}))),
        ("amend_doc", job(json!({}))),
        ("delete_doc", jobs(json!({"name": "JOB-001"}))),
    ]
}

/// A token's last use is noted every few minutes, on a task that no call waits for.
async fn statements_of(call: impl Future) -> Vec<String> {
    let mut statements = statements_in(call).await;
    statements.retain(|sql| !sql.contains(r#"SET "last_used_at""#));
    statements
}

async fn statements_by_tool(shop: &Workshop, size: usize) -> Vec<(&'static str, Vec<String>)> {
    let owner = shop.agent(OWNER).await;
    shop.settings(json!({"max_rows": 200})).await;
    let first = statements_of(owner.ok("get_count", jobs(json!({})))).await;
    let (mut all, mut last_call) = (vec![(PINNED[0].0, first)], Json::Null);
    for (tool, arguments) in calls(size) {
        let arguments = if tool == "undo_call" { json!({"call_id": last_call}) } else { arguments };
        let call = async {
            let mut answer = owner.call(tool, arguments).await;
            assert_eq!(answer["success"], true, "{tool}: {answer}");
            last_call = answer["call_id"].take();
        };
        all.push((tool, statements_of(call).await));
    }

    shop.import(json!({
        "doctype": "Workflow", "workflow_name": "Sign-off", "document_type": "Job", "is_active": 1,
        "states": [{"state": "Open"}, {"state": "Done"}],
        "transitions": [{"state": "Open", "action": "Finish", "next_state": "Done", "allowed": "Shop Owner"}],
    }))
    .await;
    owner.ok("get_count", jobs(json!({}))).await;
    for (tool, arguments) in [
        ("list_workflow_inbox", json!({})),
        ("apply_workflow_action", jobs(json!({"name": "J-1-1", "action": "Finish"}))),
    ] {
        all.push((tool, statements_of(owner.ok(tool, arguments)).await));
    }
    all
}

#[tokio::test]
async fn a_tool_takes_the_same_statements_whatever_the_rows_roles_and_profiles() {
    let shop = shop_of(3).await;
    let few = statements_by_tool(&shop, 3).await;
    let many = statements_by_tool(&shop_of(30).await, 30).await;
    for ((tool, few), (_, many)) in few.iter().zip(&many) {
        assert_eq!(few.len(), many.len(), "{tool} ran {many:#?}");
    }
    if shop.site.db().get_database_backend() == DbBackend::Sqlite {
        let counts = Vec::from_iter(few.iter().map(|(tool, statements)| (*tool, statements.len())));
        let changed = few.iter().zip(PINNED).find(|((_, ran), (_, pinned))| ran.len() != *pinned);
        assert_eq!(counts, PINNED, "the first that differs: {changed:#?}");
        for (tool, statements) in &few {
            for sql in statements {
                assert!(!scans_history(&shop, sql).await, "{tool} reads a whole table: {sql}");
            }
        }
    }
}

/// These tables grow with every call, so a statement must find its rows in them by an index.
async fn scans_history(shop: &Workshop, sql: &str) -> bool {
    let tables = ["tabVersion", "tabComment", "tabFile", "tabSynapse Log", "synapse_undo"];
    if !tables.iter().any(|table| sql.contains(&format!(r#"FROM "{table}""#))) {
        return false;
    }
    let explain = Statement::from_string(DbBackend::Sqlite, format!("EXPLAIN QUERY PLAN {sql}"));
    let steps = shop.site.db().query_all_raw(explain).await.unwrap();
    steps.iter().any(|step| step.try_get::<String>("", "detail").unwrap().starts_with("SCAN"))
}

#[tokio::test]
async fn editing_one_of_5000_rows_writes_that_row_alone() {
    let shop = Workshop::open().await;
    let row = |n: usize| json!({"name": format!("r{n}"), "part": "Nut", "qty": 1, "rate": 2});
    let mut rows = Json::from_iter((0..5000).map(row));
    shop.import(job(json!({"parts": rows}))).await;
    let owner = shop.agent(OWNER).await;
    rows[2500]["qty"] = 3.into();

    for (tool, arguments, total) in [
        ("update_doc", job(json!({"values": {"parts": rows}})), 10_004),
        ("set_child_value", parts(json!({"row_name": "r7", "changes": {"qty": 6}})), 10_014),
    ] {
        let statements = statements_of(owner.ok(tool, arguments)).await;
        let is_write = |sql: &&String| sql.contains("tabJob Part") && !sql.starts_with("SELECT");
        let writes = Vec::from_iter(statements.iter().filter(is_write));
        let is_by_key = |sql: &str| sql.starts_with("UPDATE") && sql.contains(r#"WHERE "name" = "#);
        assert!(matches!(writes[..], [only] if is_by_key(only)), "{tool}: {writes:#?}");
        assert!(statements.len() < 20, "{tool}: {statements:#?}");
        assert_eq!(shop.count("Job", json!({"name": "J-1", "total": total})).await, 1);
    }
}
