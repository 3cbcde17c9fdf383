//! Whether the profiles give anyone anything.

use std::sync::Arc;

use serde_json::json;
use synapse_core::{Action, Actor, Query, Result, Tx, User};

use super::shell::{Shell, quoted};
use super::{Check, Remedy, Status};
use crate::policy::{Grants, Policy, Profile};
use crate::tools::is_permitted;

pub(super) async fn checks(tx: &Tx, system: &Actor, policy: &Arc<Policy>) -> Result<Vec<Check>> {
    if policy.profiles.is_empty() {
        let example = json!({
            "doctype": "Synapse Profile",
            "profile_name": "Example",
            "enabled": 1,
            "roles": [{"role": "System Manager"}],
            "doctype_access": [{"document_type": "User", "allow_read": 1}],
        });
        return Ok(vec![Check::new(
            "profiles",
            Status::Missing,
            "No profile is enabled, so agents reach nothing. A profile names roles, and the DocTypes that their agents may use.",
            Shell(&tx.site().options().folder).import(&example),
        ).remedied_by(Remedy::NewProfile)]);
    }
    let users = enabled_users(tx, system).await?;
    let mut checks = Vec::new();
    let mut is_any_of_use = false;
    for profile in &policy.profiles {
        let (check, is_of_use) = examine(tx, policy, profile, &users)?;
        checks.push(check);
        is_any_of_use |= is_of_use;
    }
    let summary = match is_any_of_use {
        true => Check::ok("profiles", format!("Enabled profiles: {}.", checks.len())),
        false => Check::new(
            "profiles",
            Status::Missing,
            "No enabled profile gives any user anything.",
            "Put one of the profiles below right.",
        ),
    };
    checks.insert(0, summary);
    Ok(checks)
}

async fn enabled_users(tx: &Tx, system: &Actor) -> Result<Vec<Arc<User>>> {
    let query = Query::new(json!({"enabled": 1, "name": ["!=", "Guest"]}), &["name"]);
    let mut users = Vec::new();
    for row in tx.list(system, "User", &query).await?.rows {
        users.extend(tx.user(row.get("name").as_text().unwrap_or_default()).await?);
    }
    Ok(users)
}

/// Also says whether any of the profile's grants can be used.
fn examine(
    tx: &Tx,
    policy: &Arc<Policy>,
    profile: &Profile,
    users: &[Arc<User>],
) -> Result<(Check, bool)> {
    let (id, name) = (format!("profile:{}", profile.name), &profile.name);
    let warning = |message: String, fix: String| {
        Check::new(&id, Status::Warning, message, fix)
            .remedied_by(Remedy::EditProfile(name.clone()))
    };
    // Administrator holds every role, which would hide that nobody else does.
    let is_for_managers = profile.roles.iter().any(|role| role == "System Manager");
    let holders: Vec<_> = users
        .iter()
        .filter(|user| {
            profile.is_held_by(user) && (is_for_managers || user.name != "Administrator")
        })
        .collect();
    if holders.is_empty() {
        let fix = match profile.roles.first() {
            Some(role) => Shell(&tx.site().options().folder)
                .synapse(&format!("user add EMAIL --role {}", quoted(role))),
            None => "Import the profile again with `roles`.".into(),
        };
        let check = warning(format!("No enabled user holds a role of the profile {name}."), fix);
        if profile.roles.is_empty() {
            return Ok((check, false));
        }
        return Ok((check.remedied_by(Remedy::FindHolder), false));
    }
    if profile.full_access {
        let fix = "Unless that is intended, grant single DocTypes in `doctype_access` instead.";
        return Ok((
            warning(
                format!(
                    "The profile {name} has Full Access: its agents may do all that their users may."
                ),
                fix.into(),
            ),
            true,
        ));
    }

    let has_sql = profile.allow_sql || profile.allow_scoped_sql;
    let is_known = |name: &&String| policy.tools.iter().any(|tool| tool.name == **name);
    let tools = profile.custom_tools.iter().filter(is_known).count();
    let (mut usable, mut unusable) = (usize::from(has_sql) + tools, Vec::new());
    for meta in tx.doctypes() {
        for action in
            Action::ALL.into_iter().filter(|action| profile.access.has(&meta.name, *action))
        {
            let mut is_usable = false;
            for user in &holders {
                let grants = Grants::of(policy.clone(), Arc::clone(user));
                is_usable = is_usable
                    || (grants.check_rules(meta, action).is_ok()
                        && is_permitted(tx, &Arc::clone(user).into(), meta, action)?);
            }
            if is_usable {
                usable += 1
            } else {
                unusable.push(format!("{} on {}", action.name(), meta.name))
            }
        }
    }
    let check = match (usable, unusable.as_slice()) {
        // Neither reaches anything by itself, and each serves beside another profile.
        (0, []) if !profile.guardrails.is_empty() || profile.allow_scripts => {
            let does = match (profile.guardrails.is_empty(), profile.allow_scripts) {
                (true, _) => "allows scripts",
                (false, true) => "sets guardrails and allows scripts",
                (false, false) => "sets guardrails",
            };
            let count = holders.len();
            Check::ok(&id, format!("The profile {name} only {does}. Users who hold it: {count}."))
        }
        (0, []) => warning(
            format!("The profile {name} grants nothing."),
            "Import it again with `doctype_access`.".into(),
        ),
        (_, []) => Check::ok(
            &id,
            format!(
                "The profile {name} is in order. Grants: {usable}. Users who hold it: {}.",
                holders.len()
            ),
        ),
        _ => warning(
            format!(
                "The profile {name} grants what none of its holders can use: {}.",
                unusable.join(", ")
            ),
            "Give their roles the permission, lift the block, or remove the grant.".into(),
        ),
    };
    Ok((check, usable > 0))
}
