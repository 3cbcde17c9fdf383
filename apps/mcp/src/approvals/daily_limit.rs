//! What a Daily Limit counts of a call, and what its caller is told of it.

use serde_json::json;
use synapse_core::{
    Action, Ceiling, Change, Decimal, Document, Error, ErrorKind, Json, Result, Tx, Value,
};

use super::meter::{Charges, Meter};
use crate::Caller;
use crate::policy::{Guardrail, Rule};

/// `subject` is the part of `all` that the rule applies to. The rest matters too, since a hook may
/// post the amount after the caller's own write.
pub(super) fn charges<'a>(
    rule: &Guardrail,
    subject: impl Iterator<Item = &'a Change>,
    all: &[Change],
) -> Charges {
    let amount = |doc: &Document| match &rule.amount_field {
        Some(field) => doc.decimal(field).abs(),
        None => Decimal::ONE,
    };
    let mut charges = Charges::default();
    for change in subject {
        for doc in change.before().into_iter().chain(change.after()) {
            charges.raise(change.latest().name(), amount(doc));
        }
    }
    for doc in all.iter().filter_map(Change::after) {
        if doc.meta().name == rule.doctype && charges.has(doc.name()) {
            charges.raise(doc.name(), amount(doc));
        }
    }
    charges
}

pub(super) fn refusal(tx: &Tx, caller: &Caller, rule: &Guardrail) -> Error {
    let (action, doctype) = (rule.action.map_or("change", Action::name), &rule.doctype);
    let limit = match (&rule.amount_field, may_know_amounts(tx, caller, rule)) {
        (None, _) => format!("{} documents of {doctype}", rule.limit),
        (Some(field), true) => format!("{doctype} up to a {field} of {} in all", rule.limit),
        (Some(_), false) => format!("only so much of {doctype}"),
    };
    Error::new(
        ErrorKind::LimitExceeded,
        format!(
            "In 24 hours this user's agents may {action} {limit}, and this call would pass that. whoami shows what is left. A person can do it in the desk."
        ),
    )
}

/// What is left of a limit would tell the amounts that went into it.
fn may_know_amounts(tx: &Tx, caller: &Caller, rule: &Guardrail) -> bool {
    let Some(name) = &rule.amount_field else { return true };
    tx.doctype(&rule.doctype).is_some_and(|meta| {
        let is_readable = |field| tx.field_access(&caller.actor(), meta).can_read(field);
        caller.grants.allow(meta, Action::Read).is_ok() && meta.field(name).is_some_and(is_readable)
    })
}

/// Each of the caller's daily limits, for `whoami`.
pub(crate) async fn amounts_left(tx: &Tx, caller: &Caller) -> Result<Vec<Json>> {
    let mut limits = Vec::new();
    for rule in caller.grants.guardrails().filter(|it| it.rule == Rule::DailyLimit) {
        let mut limit = json!({"doctype": rule.doctype, "action": rule.action.map(Action::name)});
        if may_know_amounts(tx, caller, rule) {
            let meter = Meter::of(&caller.grants.user.name, rule);
            let used = meter.read(tx.db(), Charges::default()).await?.used;
            limit["amount_field"] = json!(rule.amount_field);
            limit["limit"] = json!(Value::from(rule.limit));
            limit["left"] = json!(Value::from((rule.limit - used).max(Decimal::ZERO)));
        }
        limits.push(limit);
    }
    Ok(limits)
}
