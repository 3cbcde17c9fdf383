//! Valid calls, each spoiled at random. None may be a fault of the site, or go unlogged.

use crate::support::*;

const WORDS: &str = "client due hours urgent notes gate_code parts parts.qty parts[p1].qty parts[]. \
    qty rate name modified idx * set Anvil p1 J-2 = != < >= like in between is timespan";

/// Mostly of the type that the schema wants, or few calls would get as far as the engine.
fn argument(fuzzer: &mut Fuzzer, schema: &Json) -> Json {
    let fits = |value: &Json| match schema["type"].as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.is_number(),
        Some("object") => value.is_object(),
        _ => value.is_object() || value.is_array(),
    };
    let tries = fuzzer.pick(&[1, 20, 20, 20]);
    (0..tries).map(|_| fuzzer.any_json()).find(fits).unwrap_or_else(|| fuzzer.any_json())
}

#[tokio::test]
async fn no_input_is_an_internal_error() {
    let shop = Workshop::open().await;
    shop.settings(json!({"calls_per_minute": 0})).await;
    let owner = shop.agent(OWNER).await;
    let tools = shop.agents.list_tools(&owner.admitted().await.unwrap()).await.unwrap();
    let needing_a_history = [
        ("amend_doc", None, job(json!({}))),
        ("apply_workflow_action", None, job(json!({"action": "Approve"}))),
        ("list_workflow_inbox", None, json!({})),
        ("read_more", None, json!({"call_id": "none", "part": 1})),
        ("list_my_calls", None, json!({})),
        ("undo_call", None, json!({"call_id": "none"})),
        ("run_batch", None, json!({"steps": [{"tool": "get_doc", "arguments": job(json!({}))}]})),
        ("get_change_request", None, json!({"name": "none"})),
        ("withdraw_change_request", None, json!({"name": "none"})),
    ];
    let calls = [every_call(), needing_a_history.into()].concat();
    assert_eq!(calls.len(), tools.len(), "a tool is missing here");
    let (mut fuzzer, mut count) = (Fuzzer::new(1200, WORDS), 0);
    while fuzzer.goes_on() {
        let (tool, _, mut arguments) = fuzzer.pick(&calls);
        // Most calls need the job as a draft.
        if matches!(tool, "submit_doc" | "delete_doc") {
            arguments["dry_run"] = true.into();
        }
        let spec = tools.iter().find(|spec| spec.name == tool).unwrap();
        let mut names = Vec::from_iter(spec.input_schema["properties"].as_object().unwrap());
        let unknown = "unknown".to_owned();
        names.push((&unknown, &Json::Null));
        names.retain(|(name, _)| arguments.get("dry_run").is_none() || *name != "dry_run");
        let (name, schema) = fuzzer.pick(&names);
        match arguments.get_mut(name).filter(|_| fuzzer.one_in(2)) {
            Some(valid) => fuzzer.spoil_json(valid),
            None => arguments[name] = argument(&mut fuzzer, schema),
        }
        fuzzer.tries(format!("{tool} {arguments}"));
        let answer = owner.try_call(tool, arguments).await.unwrap();
        assert_ne!(answer.body["code"], "internal");
        count += 1;
        if !answer.is_error {
            fuzzer.was_accepted();
        }
    }
    assert_eq!(shop.count("Synapse Log", json!({"parent_call": null})).await, count);
    fuzzer.finish();
}
