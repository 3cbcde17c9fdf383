//! The stop button. A pause is configuration, so it holds from the next call on every node.

use std::net::IpAddr;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::json;
use synapse_core::{
    Actor, Error, ErrorKind, Json, Object, Query, Result, Settings, Tx, User, fold, secret,
};

use crate::log::Deed;
use crate::policy::{Grants, Policy, is_manager};
use crate::{Agents, Caller};

const PAUSE: &str = "Synapse Pause";

/// Every pause that is in force, oldest first. Read it with [`Tx::settings`].
#[derive(Default)]
pub struct Pauses(Vec<Pause>);

#[non_exhaustive]
pub struct Pause {
    pub name: String,
    /// Whose agents. Nothing for everyone's.
    pub user: Option<String>,
    pub paused_by: String,
    pub since: DateTime<Utc>,
}

impl Settings for Pauses {
    async fn load(tx: &Tx, system: &Actor) -> Result<Self> {
        let fields = ["name", "user", "paused_by", "owner", "creation"];
        let query = Query { order_by: Some("creation".into()), ..Query::new(Json::Null, &fields) };
        let rows = tx.list(system, PAUSE, &query).await?.rows;
        let pauses = rows.iter().map(|row| {
            let text = |field| row.get(field).as_text().map(|text| text.trim().to_owned());
            Pause {
                name: text("name").unwrap_or_default(),
                user: text("user"),
                paused_by: text("paused_by").or(text("owner")).unwrap_or_default(),
                since: row.get("creation").as_datetime().unwrap_or_default(),
            }
        });
        Ok(Self(pauses.collect()))
    }
}

impl Pauses {
    pub fn all(&self) -> &[Pause] {
        &self.0
    }

    /// Those that the user may know of: all for a System Manager, otherwise those that stop them.
    pub fn known_to<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a Pause> {
        self.0.iter().filter(|pause| is_manager(user) || pause.stops(user))
    }

    pub(crate) fn check(&self, user: &User) -> Result<()> {
        let stopping = self.0.iter().filter(|pause| pause.stops(user));
        let Some(is_own) = stopping.map(Pause::is_own).min() else { return Ok(()) };
        let who = if is_own { "The user" } else { "An administrator" };
        let message = format!(
            "{who} has paused this agent. Stop, and tell the user: every call is refused until it is resumed in the desk, under Stop agents."
        );
        Err(Error::new(ErrorKind::NotGranted, message))
    }
}

impl Pause {
    pub fn stops(&self, user: &User) -> bool {
        self.user.as_ref().is_none_or(|name| fold(name) == fold(&user.name))
    }

    pub fn may_be_lifted_by(&self, user: &User) -> bool {
        is_manager(user) || (self.is_own() && self.stops(user))
    }

    fn is_own(&self) -> bool {
        self.user.as_ref() == Some(&self.paused_by)
    }
}

impl Caller {
    /// As the caller will be once resumed. It is for listing tools, never for calling them.
    pub(crate) fn unpaused(&self) -> Self {
        let (mut caller, grants) = (self.clone(), &self.grants);
        if grants.policy.pauses.check(&grants.user).is_err() {
            let policy =
                Arc::new(Policy { pauses: Arc::default(), ..Policy::clone(&grants.policy) });
            caller.grants = Arc::new(Grants { policy, ..Grants::clone(grants) });
        }
        caller
    }
}

impl Agents {
    /// Stops the agents of `user`, or without one everyone's. Anyone may stop their own.
    pub async fn pause(
        &self,
        person: &Actor,
        address: Option<IpAddr>,
        user: Option<&str>,
    ) -> Result<()> {
        let is_own = user.is_some_and(|user| fold(user.trim()) == fold(person.name()));
        if !is_own && !person.user().is_none_or(|person| is_manager(person)) {
            return Err(Error::not_permitted("Only a System Manager may pause others' agents."));
        }
        let work = async move |tx: &mut Tx| {
            let mut whose = None;
            if let Some(name) = user {
                let missing = || Error::not_found(format!("There is no user {name:?}."));
                whose = Some(tx.user(name).await?.ok_or_else(missing)?.name.clone());
            }
            let pauses = tx.settings::<Pauses>().await?;
            if pauses.0.iter().any(|it| it.user == whose && it.paused_by == person.name()) {
                return Ok(());
            }
            let values = [("user", json!(whose)), ("paused_by", json!(person.name()))];
            let values = Object::from_iter(values.map(|(field, value)| (field.to_owned(), value)));
            tx.insert(&self.system, PAUSE, &values).await?;
            self.log_pause(tx, person, address, "pause_agents", whose.as_deref()).await
        };
        self.site.transact(work).await
    }

    /// Lifts one pause. One that has been lifted already is no error.
    pub async fn resume(&self, person: &Actor, address: Option<IpAddr>, pause: &str) -> Result<()> {
        let work = async move |tx: &mut Tx| {
            let pauses = tx.settings::<Pauses>().await?;
            let Some(pause) = pauses.0.iter().find(|it| it.name == pause) else { return Ok(()) };
            if !person.user().is_none_or(|person| pause.may_be_lifted_by(person)) {
                return Err(Error::not_permitted("Only a System Manager may lift this pause."));
            }
            tx.delete(&self.system, PAUSE, &pause.name).await?;
            self.log_pause(tx, person, address, "resume_agents", pause.user.as_deref()).await
        };
        self.site.transact(work).await
    }

    async fn log_pause(
        &self,
        tx: &Tx,
        person: &Actor,
        address: Option<IpAddr>,
        tool: &str,
        user: Option<&str>,
    ) -> Result<()> {
        let deed = Deed { id: &secret::ordered_name(), person, address, tool, changes: &[] };
        deed.log(tx, &self.system, json!({"user": user.unwrap_or("everyone")})).await
    }
}
