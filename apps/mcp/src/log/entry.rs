//! A call under way, and the row that it leaves.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use synapse_core::{
    Action, Actor, Change, DateStyle, Decimal, Document, Error, ErrorKind, Json, Result, Tx, fold,
    secret,
};

use super::mask::Mask;
use super::{LOG, code};
use crate::tool::{Controls, Effect, Target};
use crate::{Caller, ToolSpec};

pub(crate) struct Entry {
    /// The name of the row, which the caller gets as `call_id`.
    pub id: String,
    pub caller: Caller,
    pub address: Option<IpAddr>,
    pub tool_name: String,
    pub tool: Option<Arc<ToolSpec>>,
    pub arguments: Json,
    pub controls: Controls,
    /// Otherwise the result goes to a program, and is not cut.
    pub is_for_model: bool,
    pub started: Instant,
}

impl Entry {
    pub(crate) fn begin(
        caller: Caller,
        address: Option<IpAddr>,
        tool: &str,
        arguments: Json,
    ) -> Self {
        Self::new(caller, address, tool, arguments, true)
    }

    pub(crate) fn begin_unlisted(
        caller: Caller,
        address: Option<IpAddr>,
        tool: &str,
        arguments: Json,
    ) -> Self {
        Self::new(caller, address, tool, arguments, false)
    }

    fn new(
        caller: Caller,
        address: Option<IpAddr>,
        tool_name: &str,
        mut arguments: Json,
        is_for_model: bool,
    ) -> Self {
        let mut tools = caller.grants.policy.tools.iter();
        let tool =
            tools.find(|it| it.name == tool_name && (it.is_listed || !is_for_model)).cloned();
        let mut controls = Controls::default();
        if let Some(tool) = &tool {
            tool.normalise(&mut arguments);
            if !tool.read_only {
                controls = Controls::of(&arguments);
            }
        }
        let (id, tool_name, started) = (secret::ordered_name(), label(tool_name), Instant::now());
        Self { id, caller, address, tool_name, tool, arguments, controls, is_for_model, started }
    }

    pub(crate) fn has_effect(&self, effect: Effect) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.effect == effect)
    }

    pub(crate) fn is_outside(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.open_world)
    }

    /// The same for a call that is sent again, whatever its controls and the order of its keys.
    pub(crate) fn fingerprint(&self) -> String {
        let own = self.tool.as_ref().map(|tool| tool.own_arguments(&self.arguments));
        let mut call = json!([self.tool_name, own]);
        call.sort_all_objects();
        self.caller.grants.policy.fingerprints.sign([call.to_string().as_str()])
    }

    /// `changes` is everything that the call wrote. Those of a failed call did not last.
    pub(crate) fn to_row(
        &self,
        tx: &Tx,
        system: &Actor,
        outcome: Result<&Json, &Error>,
        changes: &[Change],
    ) -> Result<Document> {
        let mut row = tx.new_entry(system, LOG)?;
        row.set("name", self.id.as_str())?;
        row.set("user", self.caller.grants.user.name.as_str())?;
        row.set("credential", self.caller.credential)?;
        row.set("client", label(&self.caller.client))?;
        row.set("ip_address", self.address.map(|address| address.to_string()))?;
        row.set("tool", self.tool_name.as_str())?;
        row.set("kind", self.tool.as_ref().map_or("Other", |tool| tool.kind))?;
        row.set("dry_run", self.controls.dry_run)?;
        row.set("execution_time", Decimal::new(self.started.elapsed().as_micros() as i64, 6))?;

        // The result has the stored spelling, and the name of a new document.
        let asked = Target::of(&self.arguments);
        let answered = outcome
            .map(|result| Target::of(result.get("doc").unwrap_or(result)))
            .unwrap_or_default();
        let doctype = asked.doctype.or(answered.doctype);
        let doctype = doctype.map(|name| tx.doctype(name).map_or(name, |meta| &meta.name));
        let name = answered.name.or(asked.name);
        row.set("reference_doctype", doctype.map(label))?;
        row.set("reference_name", name.map(label))?;

        let policy = &self.caller.grants.policy;
        let mut mask = Mask::new(&policy.password_fields);
        let is_subject = |change: &&Change| {
            let doc = change.latest();
            Some(doc.meta().name.as_str()) == doctype
                && name.is_some_and(|name| fold(name) == fold(doc.name()))
        };
        let (own, others): (Vec<_>, Vec<_>) = changes
            .iter()
            .filter(|it| outcome.is_ok() && !it.is(Action::Operate))
            .partition(is_subject);
        row.set(
            "side_effects",
            (!others.is_empty())
                .then(|| Json::from_iter(others.into_iter().map(side_effect)).to_string()),
        )?;
        if policy.settings.log_payloads {
            row.set("payload", mask.apply(self.arguments.clone()).to_string())?;
            row.set(
                "changes",
                (!own.is_empty()).then(|| mask.apply(merged(tx, &own)).to_string()),
            )?;
            if !mask.has_hidden() {
                let query = self.arguments.get("query").and_then(Json::as_str);
                let query = query.filter(|_| row.text("kind") == Some("SQL"));
                row.set("query", query.map(|text| text.replace('\0', "")))?;
                row.set(
                    "stated_reason",
                    self.controls.check().ok().and(self.controls.reason.as_deref()),
                )?;
            }
        }

        match outcome {
            Ok(result) => {
                row.set("status", "Success")?;
                row.set(
                    "row_count",
                    ["row_count", "count"].iter().find_map(|key| result.get(key)?.as_i64()),
                )?;
            }
            Err(error) => {
                row.set(
                    "status",
                    if error.kind() == ErrorKind::Internal { "Error" } else { "Rejected" },
                )?;
                row.set("code", code(error.kind()))?;
                row.set(
                    "reason",
                    reason(error, policy.settings.log_payloads && !mask.has_hidden()),
                )?;
            }
        }
        Ok(row)
    }
}

/// A caller's text in a short column. Whatever it holds, it must not keep the row from being written.
fn label(text: &str) -> String {
    text.chars()
        .take(140)
        .map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

/// An error can quote values, so where those are not to be kept its kind must speak for it.
fn reason(error: &Error, may_hold_values: bool) -> String {
    match error.kind() {
        ErrorKind::InvalidInput if !may_hold_values => "An argument was not valid.".into(),
        ErrorKind::NotPermitted if !may_hold_values => {
            "The user's permissions do not allow it.".into()
        }
        ErrorKind::NotFound if !may_hold_values => {
            "It does not exist, or the user may not read it.".into()
        }
        ErrorKind::InvalidDocument if !may_hold_values => {
            "A rule of the document refused it.".into()
        }
        ErrorKind::Conflict if !may_hold_values => "It conflicts with what is stored.".into(),
        _ => error.to_string().replace('\0', ""),
    }
}

/// The changes of one document over several writes: each value's first `from` and last `to`.
fn merged(tx: &Tx, changes: &[&Change]) -> Json {
    let mut described = changes.iter().map(|change| change.describe(tx.format(DateStyle::Iso)));
    let mut all = described.next().unwrap_or_default();
    for (key, change) in described.flatten() {
        match all.get_mut(&key) {
            Some(earlier) => earlier["to"] = change["to"].clone(),
            None => drop(all.insert(key, change)),
        }
    }
    all.into()
}

pub(super) fn side_effect(change: &Change) -> Json {
    let what = match (change.before(), change.after()) {
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "updated",
    };
    json!({"doctype": change.latest().meta().name, "name": change.latest().name(), "change": what})
}
