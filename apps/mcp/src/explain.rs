//! Saying what a user's agents may do: their permissions, under switches, rules, blocks and profiles.

use std::sync::Arc;

use serde::Serialize;
use synapse_core::{
    Action, Actor, Ceiling, Change, Error, Explanation, Meta, Reason, Restriction, Result, Right,
    Tx, Verdict,
};

use crate::policy::{Grants, Guardrail, Policy, Rule};
use crate::{Agents, GuardrailSummary};

#[derive(Serialize)]
#[non_exhaustive]
pub struct AgentExplanation {
    /// What the user may do themself.
    #[serde(flatten)]
    pub permissions: Explanation,
    /// What an agent may do with a token of theirs that is neither read-only nor kept to a profile.
    pub agent: Vec<AgentRuling>,
    /// Those on the DocType and on the rows of its tables.
    pub guardrails: Vec<GuardrailSummary>,
}

#[derive(Serialize)]
#[non_exhaustive]
pub struct AgentRuling {
    pub action: &'static str,
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
}

impl Agents {
    /// See [`Tx::explain`](synapse_core::Tx::explain) for who may ask.
    pub async fn explain(
        &self,
        asker: &Actor,
        user: &str,
        doctype: &str,
        name: Option<&str>,
    ) -> Result<AgentExplanation> {
        let tx = self.site.read().await?;
        explain_under(&tx, tx.settings().await?, asker, user, doctype, name).await
    }
}

/// `policy` need not be the stored one.
pub(crate) async fn explain_under(
    tx: &Tx,
    policy: Arc<Policy>,
    asker: &Actor,
    user: &str,
    doctype: &str,
    name: Option<&str>,
) -> Result<AgentExplanation> {
    let permissions = tx.explain(asker, user, doctype, name).await?;
    let (Some(user), Some(meta)) = (tx.user(user).await?, tx.doctype(doctype)) else {
        return Err(Error::internal("what was just explained is gone"));
    };
    let grants = Arc::new(Grants::of(policy, user));
    let only_rows = only_rows(tx, &grants, meta, &permissions).await?;
    let rule_on = |action: Action| {
        let (rights, permitted) = permitted(&permissions, meta, action)?;
        let mut reasons = ceiling_reasons(&grants, meta, action);
        let text = format!("The user's own right to {rights}.");
        reasons.push(Reason { rule: "permission", verdict: permitted, text });
        let mut verdict = grants.allow(meta, action).map_or(Verdict::Refused, |()| permitted);
        if let Some(reason) = &only_rows {
            verdict = verdict.min(reason.verdict);
            reasons.push(reason.clone());
        }
        for reason in blocked_rows(&grants, meta, action) {
            // A document is still read without the rows, but may need them for anything else.
            if action != Action::Read {
                verdict = verdict.min(reason.verdict);
            }
            reasons.push(reason);
        }
        Some(AgentRuling { action: action.name(), verdict, reasons })
    };
    Ok(AgentExplanation {
        agent: Action::ALL.into_iter().filter_map(rule_on).collect(),
        guardrails: grants
            .guardrails()
            .filter(|it| it.bears_on(meta))
            .map(Guardrail::summary)
            .collect(),
        permissions,
    })
}

/// What Only Rows says of the document that is explained, or of the DocType.
async fn only_rows(
    tx: &Tx,
    grants: &Arc<Grants>,
    meta: &Meta,
    permissions: &Explanation,
) -> Result<Option<Reason>> {
    if !grants.guardrails().any(|it| it.rule == Rule::OnlyRows && it.doctype == meta.name) {
        return Ok(None);
    }
    let agent = Actor::agent(grants.user.clone(), Arc::new(Filtering(grants.clone())));
    let name = permissions.name.as_ref();
    let (verdict, text) =
        match name.filter(|_| permissions.verdict(Right::Read) == Verdict::Allowed) {
            None => (Verdict::Depends, "Only Rows keeps their agents to some documents."),
            Some(name) => match tx.find(&agent, &meta.name, name).await? {
                Some(_) => (Verdict::Allowed, "The document matches the filters of Only Rows."),
                None => (Verdict::Refused, "Only Rows hides the document from their agents."),
            },
        };
    Ok(Some(Reason { rule: "guardrail", verdict, text: text.into() }))
}

/// The guardrails without the rest of the ceiling, which has reasons of its own.
struct Filtering(Arc<Grants>);

impl Ceiling for Filtering {
    fn allow(&self, _: &Meta, _: Action) -> Result<()> {
        Ok(())
    }

    fn restrictions(&self) -> Vec<Restriction<'_>> {
        self.0.restrictions()
    }

    fn allow_rows(&self, _: &Meta, _: Action) -> Result<()> {
        Ok(())
    }

    fn allow_change(&self, _: &Change) -> Result<()> {
        Err(Error::internal("an explanation tried to write"))
    }
}

/// The rights of which an action needs one, and the best verdict on them. Nothing if the DocType has
/// no such action.
fn permitted(permissions: &Explanation, meta: &Meta, action: Action) -> Option<(String, Verdict)> {
    let rights = match action {
        Action::Read => vec![Right::Read],
        Action::Write if permissions.name.is_some() => vec![Right::Write],
        Action::Write => vec![Right::Write, Right::Create],
        Action::Submit => vec![Right::Submit],
        Action::Cancel => vec![Right::Cancel],
        Action::Delete => vec![Right::Delete],
        Action::Operate => meta.operations().map(|operation| operation.right).collect(),
        _ => Vec::new(),
    };
    let rulings = permissions.rights.iter().filter(|ruling| rights.contains(&ruling.right));
    let names: Vec<_> = rulings.clone().map(|ruling| ruling.right.name()).collect();
    // An operation is not held to the docstatus or workflow that its right otherwise is.
    let verdict = |ruling: &synapse_core::Ruling| {
        if action == Action::Operate { ruling.held } else { ruling.verdict }
    };
    Some((names.join(" or "), rulings.map(verdict).max()?))
}

fn blocked_rows(grants: &Grants, meta: &Meta, action: Action) -> impl Iterator<Item = Reason> {
    meta.tables().iter().filter_map(move |table| {
        let refusal = grants.check_blocks(table.child.as_ref()?, action).err()?;
        let text = format!("{refusal} That holds for the rows of {}.", table.field.name);
        Some(Reason { rule: "block", verdict: Verdict::Depends, text })
    })
}

/// Every check of the ceiling that refuses, and what the profiles say.
fn ceiling_reasons(grants: &Grants, meta: &Meta, action: Action) -> Vec<Reason> {
    let checks = [
        ("switch", grants.check_enabled()),
        ("switch", grants.check_switch(action)),
        ("fixed_rule", grants.check_fixed_rules(meta, action)),
        ("block", grants.check_blocks(meta, action)),
        ("guardrail", grants.check_guardrails(meta, action)),
    ];
    let refusal = |(rule, checked): (_, Result<()>)| {
        Some(Reason { rule, verdict: Verdict::Refused, text: checked.err()?.to_string() })
    };
    let granting: Vec<_> = grants.granting(meta, action).map(|it| it.name.as_str()).collect();
    let held: Vec<_> = grants.profiles().map(|profile| profile.name.as_str()).collect();
    let (verdict, text) = if !granting.is_empty() {
        (Verdict::Allowed, format!("A profile of theirs grants it: {}.", granting.join(", ")))
    } else if held.is_empty() {
        (Verdict::Refused, "They hold no enabled profile.".to_owned())
    } else {
        (Verdict::Refused, format!("None of their profiles grants it: {}.", held.join(", ")))
    };
    checks
        .into_iter()
        .filter_map(refusal)
        .chain([Reason { rule: "profile", verdict, text }])
        .collect()
}
