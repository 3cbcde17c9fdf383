//! Tools that tell an agent where it stands.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Actor, Ceiling, Json, Meta, Result, Right, Tx, Value};

use crate::tool::{Call, Effect, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Whoami {}

impl Tool for Whoami {
    const NAME: &str = "whoami";
    const TITLE: &str = "Who am I";
    const DESCRIPTION: &str = "Shows your user, roles, profiles, guardrails and limits, whether you may \
        write, and the site's date and time zone.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = None;

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let grants = &call.caller.grants;
        let settings = &grants.policy.settings;
        Ok(json!({
            "user": grants.user.name,
            "full_name": grants.user.full_name,
            "roles": grants.user.roles,
            "profiles": grants.profiles().map(|profile| &profile.name).collect::<Vec<_>>(),
            "guardrails": Json::from_iter(grants.guardrails().map(|it| it.show(call.tx, call.actor))),
            "credential": call.caller.credential,
            "client": call.caller.client,
            "can_write": grants.check_switch(Action::Write).is_ok(),
            "limits": {
                "max_rows": settings.max_rows,
                "calls_per_minute": (settings.calls_per_minute > 0).then_some(settings.calls_per_minute),
                "calls_left": call.agents.rates.calls_left(call.caller),
                "daily": crate::approvals::amounts_left(call.tx, call.caller).await?,
            },
            "today": Value::from(call.tx.today()).show(call.format()),
            "time_zone": call.tx.time_zone(),
            "date_format": settings.date_format,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListAvailableDoctypes {}

impl Tool for ListAvailableDoctypes {
    const NAME: &str = "list_available_doctypes";
    const TITLE: &str = "List available DocTypes";
    const DESCRIPTION: &str = "Lists the DocTypes (kinds of document) and actions open to you. \
        Start here, then call describe_doctype.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let mut doctypes = Vec::new();
        for meta in call.tx.doctypes() {
            let mut actions = Vec::new();
            for action in Action::ALL {
                if call.caller.grants.allow(meta, action).is_ok()
                    && is_permitted(call.tx, call.actor, meta, action)?
                {
                    actions.push(action.name());
                }
            }
            if !actions.is_empty() {
                doctypes.push(json!({"doctype": meta.name, "actions": actions}));
            }
        }
        Ok(json!({"count": doctypes.len(), "doctypes": doctypes}))
    }
}

/// Whether the DocType has such an action, and the user's own permissions give it on any document.
pub(crate) fn is_permitted(tx: &Tx, actor: &Actor, meta: &Meta, action: Action) -> Result<bool> {
    let may = |right| tx.may(actor, meta, right);
    Ok(match action {
        _ if meta.is_virtual => false,
        Action::Read => may(Right::Read)?,
        _ if meta.is_written_by_the_system() => false,
        Action::Write if !meta.is_single && may(Right::Create)? => true,
        _ if !may(Right::Read)? => false,
        Action::Write => may(Right::Write)?,
        Action::Submit => meta.is_submittable && may(Right::Write)? && may(Right::Submit)?,
        Action::Cancel => meta.is_submittable && may(Right::Write)? && may(Right::Cancel)?,
        Action::Delete => !meta.is_single && may(Right::Delete)?,
        Action::Operate => meta
            .operations()
            .map(|operation| may(operation.right))
            .collect::<Result<Vec<_>>>()?
            .contains(&true),
        _ => false,
    })
}
