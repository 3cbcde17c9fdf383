//! A repair workshop, and agents that check what each of their calls leaves behind.
//!
//! | Who | Sees | May |
//! |---|---|---|
//! | [`FITTER`] | `J-1` and `J-2` (Anvil's jobs), without `margin` and `cost` | draft |
//! | [`OWNER`] | those and `J-3`, whole | do anything to jobs |
//! | [`ADMIN`] | the configuration, as System Manager; holds no profile | |

mod agent;
mod app;
mod extras;
#[path = "../../../../../tests/common/fuzzer.rs"]
mod fuzzer;
pub(crate) mod mock;
mod site;
#[path = "../../../../../tests/common/sites.rs"]
mod sites;
#[path = "../../../../../tests/common/statements.rs"]
mod statements;

pub(crate) use serde_json::json;
pub(crate) use synapse_core::Json;

pub(crate) use self::agent::Agent;
pub(crate) use self::fuzzer::Fuzzer;
pub(crate) use self::site::Workshop;
pub(crate) use self::statements::statements_in;

pub(crate) const FITTER: &str = "finn@example.com";
pub(crate) const OWNER: &str = "olga@example.com";
pub(crate) const ADMIN: &str = "ada@example.com";

pub(crate) const ACTIONS: [&str; 6] = ["read", "write", "submit", "cancel", "delete", "operate"];

/// `base` with the keys of `more`.
pub(crate) fn with(mut base: Json, more: Json) -> Json {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Arguments about all jobs.
pub(crate) fn jobs(more: Json) -> Json {
    with(json!({"doctype": "Job"}), more)
}

/// Arguments about the job `J-1`.
pub(crate) fn job(more: Json) -> Json {
    with(json!({"doctype": "Job", "name": "J-1"}), more)
}

/// Arguments about the parts of `J-1`, whose rows are `p1`, `p2` and `p3`.
pub(crate) fn parts(more: Json) -> Json {
    with(json!({"parent_doctype": "Job", "parent_name": "J-1", "child_field": "parts"}), more)
}

/// Arguments of `set_value` on `J-1`.
pub(crate) fn set(field: &str, value: impl Into<Json>) -> Json {
    job(json!({"fieldname": field, "value": value.into()}))
}

/// A row of a profile's `doctype_access`.
pub(crate) fn grant(doctype: &str, actions: &[&str]) -> Json {
    let ticks = actions.iter().map(|action| (format!("allow_{action}"), 1));
    with(json!({"document_type": doctype}), ticks.collect())
}

/// One key of each object in a list.
pub(crate) fn column(rows: &Json, key: &str) -> Json {
    rows.as_array().expect("a list").iter().map(|row| row[key].clone()).collect()
}

/// Asserts that `actual` has these keys with these values, whatever else it has.
#[track_caller]
pub(crate) fn assert_has(actual: &Json, wanted: Json) {
    let keys = wanted.as_object().unwrap().keys();
    let found: Json = keys.filter_map(|key| Some((key, actual.get(key)?.clone()))).collect();
    assert_eq!(found, wanted, "in {actual}");
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

/// A valid call of every tool, with the action that it needs. In this order they all succeed.
pub(crate) fn every_call() -> Vec<(&'static str, Option<&'static str>, Json)> {
    let (read, write) = (Some("read"), Some("write"));
    let edit = |row| json!({"row_name": row, "changes": {"qty": 9}});
    vec![
        ("whoami", None, json!({})),
        ("list_available_doctypes", None, json!({})),
        ("describe_doctype", read, jobs(json!({}))),
        ("get_doc", read, job(json!({}))),
        ("get_value", read, job(json!({"fieldname": "total"}))),
        ("get_list", read, jobs(json!({}))),
        ("get_count", read, jobs(json!({}))),
        ("get_child_rows", read, parts(json!({}))),
        ("aggregate", read, jobs(json!({"metrics": ["sum:total"]}))),
        ("search_docs", read, json!({"text": "anvil", "doctypes": ["Job"]})),
        ("run_report", read, json!({"report": "Jobs by Client"})),
        ("get_history", read, job(json!({}))),
        ("get_file", read, job(json!({}))),
        ("create_doc", write, jobs(json!({"values": {"client": "Anvil"}}))),
        ("update_doc", write, job(json!({"values": {"hours": 7}}))),
        ("set_value", write, set("hours", 8)),
        (
            "replace_in_field",
            write,
            job(json!({"field": "notes", "find": "Oil", "replace": "Wax"})),
        ),
        ("add_comment", write, job(json!({"text": "Rang the client."}))),
        ("attach_file", write, job(json!({"file_name": "quote.txt", "content": "35"}))),
        ("import_rows", write, jobs(json!({"csv": "client\nAnvil"}))),
        ("add_child", write, parts(json!({"values": {"part": "Nut"}}))),
        ("set_child_value", write, parts(edit("p1"))),
        ("set_child_rows", write, parts(json!({"edits": [edit("p2")]}))),
        ("delete_child", write, parts(json!({"row_name": "p3"}))),
        (
            "run_operation",
            Some("operate"),
            job(json!({"operation": "quote", "args": {"factor": 2}})),
        ),
        ("submit_doc", Some("submit"), job(json!({}))),
        ("cancel_doc", Some("cancel"), job(json!({}))),
        ("delete_doc", Some("delete"), job(json!({}))),
    ]
}
