//! One caller's ceiling: switches, scope, the two fixed rules, blocks and profiles.
//!
//! The gate asks it before a tool runs, and the engine asks it again about every document touched.

use std::sync::Arc;

use synapse_core::{
    Action, Ceiling, Change, Document, Error, ErrorKind, FieldType, Json, Meta, Restriction,
    Result, User,
};

use super::{Guardrail, MissingGrant, Policy, Profile, Rule, fixed, is_manager};

#[derive(Clone)]
pub(crate) struct Grants {
    pub policy: Arc<Policy>,
    pub user: Arc<User>,
    pub is_read_only: bool,
    /// A token may keep only one profile's grants.
    pub only_profile: Option<String>,
}

pub(super) fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::NotGranted, message))
}

impl Grants {
    /// Those of a token that is neither read-only nor kept to one profile.
    pub(crate) fn of(policy: Arc<Policy>, user: Arc<User>) -> Self {
        Self { policy, user, is_read_only: false, only_profile: None }
    }

    pub(crate) fn profiles(&self) -> impl Iterator<Item = &Profile> {
        let is_kept = |profile: &&Profile| {
            self.only_profile.as_ref().is_none_or(|name| *name == profile.name)
        };
        self.policy.profiles.iter().filter(|profile| profile.is_held_by(&self.user)).filter(is_kept)
    }

    pub(crate) fn granting(
        &self,
        doctype: &Meta,
        action: Action,
    ) -> impl Iterator<Item = &Profile> {
        self.profiles().filter(move |it| it.full_access || it.access.has(&doctype.name, action))
    }

    pub(crate) fn check_enabled(&self) -> Result<()> {
        match self.policy.settings.enabled {
            true => self.policy.pauses.check(&self.user),
            false => refuse(
                "Agent access is switched off on this site. An administrator can turn on `enabled` in Synapse Settings.",
            ),
        }
    }

    pub(crate) fn check_any_profile(&self) -> Result<()> {
        match self.profiles().next() {
            Some(_) => Ok(()),
            None => refuse(
                "No Synapse Profile applies to this connection. whoami shows the user's roles; an administrator can add a profile for one.",
            ),
        }
    }

    /// For a tool that follows up the caller's writes, whatever their DocTypes.
    pub(crate) fn check_may_write(&self) -> Result<()> {
        self.check_switch(Action::Write)?;
        self.check_any_profile()
    }

    /// The site's switch for this kind of action, and the token's scope.
    pub(crate) fn check_switch(&self, action: Action) -> Result<()> {
        let settings = &self.policy.settings;
        match action {
            Action::Read if settings.enable_read_tools => Ok(()),
            Action::Read => refuse(
                "Reading is switched off for agents. An administrator can turn on `enable_read_tools` in Synapse Settings.",
            ),
            _ if !settings.enable_write_tools => refuse(
                "Writing is switched off for agents. An administrator can turn on `enable_write_tools` in Synapse Settings.",
            ),
            _ if self.is_read_only => refuse(
                "This connection may only read. To write, the user must reconnect and allow writing, or use a token that is not read-only.",
            ),
            _ => Ok(()),
        }
    }

    fn check_all_but_grants(&self, doctype: &Meta, action: Action) -> Result<()> {
        self.check_enabled()?;
        self.check_switch(action)?;
        self.check_rules(doctype, action)?;
        self.check_guardrails(doctype, action)
    }

    /// Whatever forbids an action regardless of profiles.
    pub(crate) fn check_rules(&self, doctype: &Meta, action: Action) -> Result<()> {
        self.check_fixed_rules(doctype, action)?;
        self.check_blocks(doctype, action)
    }

    pub(crate) fn check_fixed_rules(&self, doctype: &Meta, action: Action) -> Result<()> {
        let name = &doctype.name;
        self.check_reachable(name)?;
        if doctype.is_child {
            return refuse(format!(
                "{name} is a child table, which is reached only through its parent. Use get_doc or get_child_rows to read its rows, and the row tools to change them."
            ));
        }
        let may_configure = self.policy.settings.allow_config_writes && is_manager(&self.user);
        if fixed::is_read_only(name)
            && action != Action::Read
            && !(action == Action::Write && may_configure)
        {
            return refuse(format!(
                "{name} defines the site's schema or permissions, so an agent may not {} it. A person must.",
                action.name()
            ));
        }
        Ok(())
    }

    pub(crate) fn check_blocks(&self, doctype: &Meta, action: Action) -> Result<()> {
        if !self.policy.blocks.has(&doctype.name, action) {
            return Ok(());
        }
        let (action, name) = (action.name(), &doctype.name);
        refuse(format!("This site blocks agents from the action {action} on {name}."))
    }

    pub(crate) fn check_reachable(&self, doctype: &str) -> Result<()> {
        match fixed::is_never_reachable(doctype) {
            true => refuse(format!(
                "{} is never reachable by an agent, whatever its profile.",
                doctype.trim()
            )),
            false => Ok(()),
        }
    }

    /// A Dynamic Link could otherwise fetch from a DocType that no agent may reach.
    fn check_dynamic_links(&self, doc: &Document) -> Result<()> {
        parts(doc).try_for_each(|part| {
            let links =
                part.meta().fields().iter().filter(|field| field.kind == FieldType::DynamicLink);
            let holders = links.filter_map(|link| {
                link.options
                    .as_deref()
                    .filter(|holder| part.was_edited(holder) || part.was_edited(&link.name))
            });
            holders
                .filter_map(|holder| part.text(holder))
                .try_for_each(|doctype| self.check_reachable(doctype))
        })
    }
}

/// A document and its rows.
pub(super) fn parts(doc: &Document) -> impl Iterator<Item = &Document> {
    std::iter::once(doc)
        .chain(doc.meta().tables().iter().flat_map(|table| doc.rows(&table.field.name)))
}

impl Ceiling for Grants {
    fn allow(&self, doctype: &Meta, action: Action) -> Result<()> {
        self.check_all_but_grants(doctype, action)?;
        if self.granting(doctype, action).next().is_some() {
            return Ok(());
        }
        Err(MissingGrant { doctype: &doctype.name, action }.refusal())
    }

    /// The grant on a custom tool stands for those on the data that it uses.
    fn allow_in_tool(&self, doctype: &Meta, action: Action) -> Result<()> {
        if action != Action::Read && fixed::is_read_only(&doctype.name) {
            return self.allow(doctype, action);
        }
        self.check_all_but_grants(doctype, action)
    }

    fn restrictions(&self) -> Vec<Restriction<'_>> {
        self.guardrails().filter_map(Guardrail::restriction).collect()
    }

    fn allow_rows(&self, child: &Meta, action: Action) -> Result<()> {
        self.check_reachable(&child.name)?;
        self.check_blocks(child, action)
    }

    fn allow_change(&self, change: &Change) -> Result<()> {
        if fixed::is_read_only(&change.latest().meta().name) {
            [change.before(), change.after()]
                .into_iter()
                .flatten()
                .try_for_each(|doc| self.check_configuration(doc, change))?;
        }
        self.check_dynamic_links(change.latest())
    }

    fn watched(&self, doctype: &Meta) -> Vec<Json> {
        let holding = self.guardrails().filter(|it| it.rule == Rule::RequireApproval);
        holding.filter(|it| it.doctype == doctype.name).map(|it| it.filters.clone()).collect()
    }
}
