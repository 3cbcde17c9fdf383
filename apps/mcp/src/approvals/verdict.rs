//! What Require Approval and Daily Limit say about all that a call did.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use synapse_core::{Action, Change, Document, Meta, Result, Tx};

use super::daily_limit;
use super::meter::{Charges, Meter, Reading};
use crate::Caller;
use crate::policy::{Grants, Guardrail, Rule};

/// Whether any of the caller's guardrails can hold a call, on this DocType if one is given.
pub(crate) fn may_hold(grants: &Grants, doctype: Option<&Meta>) -> bool {
    let rules = grants.guardrails().filter(|it| doctype.is_none_or(|meta| meta.name == it.doctype));
    rules.into_iter().any(|it| {
        it.rule == Rule::RequireApproval
            || (it.rule == Rule::DailyLimit && it.approver_role.is_some())
    })
}

/// What a call's changes come to, before the day's earlier calls are counted in.
pub(crate) struct Deeds<'a> {
    roles: BTreeSet<Option<String>>,
    metered: Vec<(&'a Guardrail, Charges)>,
}

pub(crate) struct Verdict {
    /// Whose approval the call needs. No role stands for the user themself.
    pub(super) roles: BTreeSet<Option<String>>,
    readings: HashMap<Meter, Reading>,
}

impl<'a> Deeds<'a> {
    /// Guardrails bind the caller, so a hook's postings count for nothing.
    pub(crate) fn of(grants: &'a Grants, changes: &[Change]) -> Self {
        let mut deeds = Self { roles: BTreeSet::new(), metered: Vec::new() };
        for rule in grants.guardrails() {
            let mut subject = changes.iter().filter(|change| applies(rule, change)).peekable();
            match rule.rule {
                Rule::RequireApproval if matches(rule, subject.clone(), changes) => {
                    deeds.roles.insert(rule.approver_role.clone());
                }
                Rule::DailyLimit if subject.peek().is_some() => {
                    deeds.metered.push((rule, daily_limit::charges(rule, subject, changes)));
                }
                _ => {}
            }
        }
        deeds
    }

    /// Fails past a limit that nobody can lift.
    pub(crate) async fn judge(self, tx: &Tx, caller: &Caller) -> Result<Verdict> {
        let (mut roles, mut readings) = (self.roles, HashMap::new());
        let user = &caller.grants.user.name;
        if !self.metered.is_empty() {
            tx.hold(&format!("daily limits of {user}")).await?;
        }
        for (rule, charges) in self.metered {
            let meter = Meter::of(user, rule);
            let reading = meter.read(tx.db(), charges).await?;
            // Past a limit, a call that adds nothing still goes through.
            if reading.reached > rule.limit.max(reading.used) {
                let refusal = || daily_limit::refusal(tx, caller, rule);
                roles.insert(Some(rule.approver_role.clone().ok_or_else(refusal)?));
            }
            readings.insert(meter, reading);
        }
        Ok(Verdict { roles, readings })
    }
}

impl Verdict {
    pub(crate) fn holds(&self) -> bool {
        !self.roles.is_empty()
    }

    pub(crate) fn approvers(&self) -> String {
        in_words(self.roles.iter())
    }

    /// Counts the call towards its daily limits.
    pub(crate) async fn charge(&self, tx: &Tx) -> Result<()> {
        for (meter, reading) in &self.readings {
            meter.charge(tx.db(), reading).await?;
        }
        Ok(())
    }
}

pub(super) fn in_words<'a>(roles: impl Iterator<Item = &'a Option<String>>) -> String {
    let each = roles.map(|role| match role {
        Some(role) => format!("the approval of someone else with the role {role}"),
        None => "the user's own approval".to_owned(),
    });
    each.collect::<Vec<_>>().join(", and ")
}

fn applies(rule: &Guardrail, change: &Change) -> bool {
    let is_wanted = |action: &Action| rule.action.is_none_or(|wanted| wanted == *action);
    change.is_by_caller()
        && change.latest().meta().name == rule.doctype
        && Action::ALL.into_iter().filter(is_wanted).any(|action| change.is(action))
}

fn matches<'a>(
    rule: &Guardrail,
    subject: impl Iterator<Item = &'a Change>,
    all: &[Change],
) -> bool {
    let changes_a_field = |change: &Change| rule.fields.iter().any(|it| has_changed(change, it));
    // An operation's own entry changes nothing. Its writes are among the others.
    let changed = LazyCell::new(|| {
        let own =
            all.iter().filter(|it| it.latest().meta().name == rule.doctype && changes_a_field(it));
        own.map(|change| change.latest().name()).collect::<HashSet<_>>()
    });
    subject.filter(|change| change.matched(&rule.filters)).any(|change| {
        rule.fields.is_empty()
            || changes_a_field(change)
            || (change.is(Action::Operate) && changed.contains(change.latest().name()))
    })
}

/// `path` is a field, a table or `table.field`. A value that comes or goes with its row or its
/// document has changed.
fn has_changed(change: &Change, path: &str) -> bool {
    let [before, after] = [change.before(), change.after()].map(|doc| {
        let mut values = HashMap::new();
        let Some(doc) = doc else { return values };
        let (table, only) =
            path.split_once('.').map_or((path, None), |(it, field)| (it, Some(field)));
        values.extend(set_values(doc, Some(path)).map(|(field, value)| (("", field), value)));
        for row in doc.rows(table) {
            values.extend(set_values(row, only).map(|(field, value)| ((row.name(), field), value)));
        }
        values
    });
    before != after
}

fn set_values<'d>(
    part: &'d Document,
    only: Option<&str>,
) -> impl Iterator<Item = (&'d str, &'d synapse_core::Value)> {
    let fields = part.meta().fields().iter();
    let wanted = fields.filter(move |it| only.map_or(!it.is_standard, |name| it.name == name));
    wanted.map(|it| (it.name.as_str(), part.get(&it.name))).filter(|(_, value)| value.is_set())
}
