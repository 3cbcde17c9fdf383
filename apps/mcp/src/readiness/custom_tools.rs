//! Which custom tools there are and who is granted them, and whether requests can leave the site.

use std::collections::BTreeSet;

use serde_json::json;
use synapse_core::{Actor, Query, Result, Tx, suggest};

use super::shell::Shell;
use super::{Check, Remedy, Status};
use crate::outside::{DELIVERY, Hosts, Outside};
use crate::policy::Policy;

pub(super) async fn checks(tx: &Tx, system: &Actor, policy: &Policy) -> Result<Vec<Check>> {
    let custom = policy.tools.iter().filter(|tool| tool.is_custom());
    let registered: BTreeSet<_> = custom.map(|tool| tool.name.as_str()).collect();
    let mut checks = vec![overview(tx, policy, &registered)];
    for profile in &policy.profiles {
        let unknown =
            profile.custom_tools.iter().filter(|name| !registered.contains(name.as_str()));
        checks.extend(unknown.map(|tool| {
            let (name, hint) = (&profile.name, suggest(tool, registered.iter().copied()));
            Check::new(
                &format!("custom_tool:{name}:{tool}"),
                Status::Warning,
                format!(
                    "The profile {name} grants the custom tool {tool}, which is unknown.{hint}"
                ),
                "Correct the name, install or enable the tool, or remove the grant.",
            )
            .remedied_by(Remedy::EditProfile(name.clone()))
        }));
    }
    let outside = tx.settings::<Outside>().await?;
    checks.extend(unlisted_hosts(tx, &outside)?);
    if !outside.webhooks.is_empty() {
        checks.push(deliveries(tx, system).await?);
    }
    Ok(checks)
}

fn overview(tx: &Tx, policy: &Policy, registered: &BTreeSet<&str>) -> Check {
    let granted = policy.profiles.iter().flat_map(|profile| &profile.custom_tools);
    let granted: BTreeSet<_> =
        granted.map(String::as_str).filter(|it| registered.contains(it)).collect();
    let listed = |names: &BTreeSet<&str>| match names.is_empty() {
        true => "none".to_owned(),
        false => Vec::from_iter(names.iter().copied()).join(", "),
    };
    let lists = format!("Registered: {}. Granted: {}.", listed(registered), listed(&granted));
    let check = Check::switch(
        &Shell(&tx.site().options().folder),
        "Synapse Settings",
        "enable_custom_tools",
        policy.settings.enable_custom_tools,
        if granted.is_empty() { Status::Off } else { Status::Warning },
        [&format!("Custom tools are on. {lists}"), &format!("Custom tools are off. {lists}")],
    );
    Check { id: "custom_tools".into(), ..check }
}

fn unlisted_hosts(tx: &Tx, outside: &Outside) -> Result<Vec<Check>> {
    let hosts = Hosts::of(tx)?;
    let of_tools = outside
        .tools
        .iter()
        .flat_map(|tool| tool.urls().map(|url| ("HTTP tool", &tool.declaration.name, url)));
    let of_webhooks = outside.webhooks.iter().map(|it| ("webhook", &it.name, &it.url));
    let unlisted = of_tools.chain(of_webhooks).filter_map(|(what, name, url)| {
        let (id, fix) = (format!("outbound_hosts:{name}"), hosts.check(url).err()?.to_string());
        Some(Check::new(
            &id,
            Status::Warning,
            format!("The {what} {name} cannot reach its host."),
            fix,
        ))
    });
    Ok(unlisted.collect())
}

async fn deliveries(tx: &Tx, system: &Actor) -> Result<Check> {
    let failing = Query::new(json!({"last_error": ["is", "set"]}), &[]);
    Ok(match tx.count(system, DELIVERY, &failing).await? {
        0 => Check::ok("webhooks", "No announcement to a webhook has failed."),
        count => Check::new(
            "webhooks",
            Status::Warning,
            format!("Announcements that have not reached their webhook: {count}."),
            format!("See why at {}/app/synapse-webhook-delivery.", tx.site().public_url()),
        ),
    })
}
