//! What an administrator needs to know to edit a profile, and to see what an edit would do.

use std::collections::BTreeSet;
use std::sync::Arc;

use synapse_core::{Action, Actor, Error, Meta, Object, Result, Tx};

use crate::explain::explain_under;
use crate::policy::{ActionsByDoctype, Grants, Guardrail, Policy, Profile, is_manager};
use crate::tools::is_permitted;
use crate::{AgentExplanation, Agents, GuardrailSummary, ToolSpec};

/// A profile as someone is editing it.
pub struct ProfileDraft {
    pub name: String,
    pub enabled: bool,
    pub full_access: bool,
    pub roles: Vec<String>,
    pub grants: Vec<(String, Action)>,
    pub allow_sql: bool,
    pub allow_scoped_sql: bool,
    pub allow_scripts: bool,
    pub custom_tools: Vec<String>,
    /// The values of each row, as text.
    pub guardrails: Vec<Object>,
}

/// What a profile's tick for one action on one DocType is worth.
pub enum Grantable {
    Yes,
    /// The DocType has no such action, for anyone.
    Meaningless,
    /// A fixed rule or a block overrules it, for this reason.
    Locked(String),
}

/// What one user's agents may do, everywhere.
#[non_exhaustive]
pub struct Reach {
    /// The enabled profiles that they hold.
    pub profiles: Vec<String>,
    pub doctypes: Vec<AgentExplanation>,
    pub guardrails: Vec<GuardrailSummary>,
    /// What their profiles grant besides DocTypes: SQL, scripts and custom tools.
    pub further_tools: Vec<String>,
}

impl Agents {
    /// Every DocType with documents, and the worth of each of [`Action::ALL`] on it.
    pub async fn grantable(&self, asker: &Actor) -> Result<Vec<(String, Vec<Grantable>)>> {
        require_manager(asker)?;
        let tx = self.site.read().await?;
        // What is refused to the one who holds every role is refused to all.
        let grants = grants_of(&tx, tx.settings().await?, "Administrator").await?;
        let anyone = Actor::from(grants.user.clone());
        let worth = |meta: &Meta, action| {
            Ok(match grants.check_rules(meta, action) {
                _ if !is_permitted(&tx, &anyone, meta, action)? => Grantable::Meaningless,
                Err(reason) => Grantable::Locked(reason.to_string()),
                Ok(()) => Grantable::Yes,
            })
        };
        let row = |meta: &Meta| {
            let cells = Action::ALL.into_iter().map(|action| worth(meta, action));
            Ok((meta.name.clone(), cells.collect::<Result<_>>()?))
        };
        with_documents(&tx).map(row).collect()
    }

    /// [`explain`](Self::explain) for every DocType, as it would be if `draft` were saved.
    pub async fn reach(
        &self,
        asker: &Actor,
        user: &str,
        draft: Option<&ProfileDraft>,
    ) -> Result<Reach> {
        require_manager(asker)?;
        let tx = self.site.read().await?;
        let stored = tx.settings::<Policy>().await?;
        let policy =
            draft.map_or(stored.clone(), |draft| Arc::new(with_draft(&tx, &stored, draft)));
        let grants = grants_of(&tx, policy.clone(), user).await?;
        let mut doctypes = Vec::new();
        for meta in with_documents(&tx) {
            // Explaining a Single loads it, which takes the asker's right to read it.
            if !meta.is_single || is_permitted(&tx, asker, meta, Action::Read)? {
                let policy = policy.clone();
                doctypes.push(explain_under(&tx, policy, asker, user, &meta.name, None).await?);
            }
        }
        Ok(Reach {
            profiles: grants.profiles().map(|it| it.name.clone()).collect(),
            doctypes,
            guardrails: grants.guardrails().map(Guardrail::summary).collect(),
            further_tools: further_tools(&grants),
        })
    }

    /// Every tool of the site, whether anyone is offered it or not.
    pub async fn catalogue(&self, asker: &Actor) -> Result<Vec<Arc<ToolSpec>>> {
        require_manager(asker)?;
        Ok(self.site.read().await?.settings::<Policy>().await?.tools.clone())
    }

    /// The enabled profiles that a user holds.
    pub async fn profiles_of(&self, user: &str) -> Result<Vec<String>> {
        let tx = self.site.read().await?;
        let grants = grants_of(&tx, tx.settings().await?, user).await?;
        Ok(grants.profiles().map(|profile| profile.name.clone()).collect())
    }

    /// Whose models the site's people mostly use, as Synapse Settings spells it.
    pub async fn model_provider(&self) -> Result<String> {
        let policy = self.site.read().await?.settings::<Policy>().await?;
        Ok(policy.settings.model_provider.clone().unwrap_or_default())
    }

    /// Installs a built-in app for a System Manager, who could define the same DocTypes by hand.
    pub async fn install_app(&self, asker: &Actor, app: &str) -> Result<()> {
        require_manager(asker)?;
        self.site.install(&self.system, app).await
    }
}

pub(crate) fn require_manager(asker: &Actor) -> Result<()> {
    match asker.user().is_none_or(|user| is_manager(user)) {
        true => Ok(()),
        false => Err(Error::not_permitted("Only a System Manager may administer agents.")),
    }
}

fn with_documents(tx: &Tx) -> impl Iterator<Item = &Meta> {
    tx.doctypes().map(Arc::as_ref).filter(|meta| !meta.is_child && !meta.is_virtual)
}

async fn grants_of(tx: &Tx, policy: Arc<Policy>, user: &str) -> Result<Grants> {
    let missing = || Error::not_found(format!("There is no user {user:?}."));
    let user = tx.user(user).await?.ok_or_else(missing)?;
    Ok(Grants::of(policy, user))
}

fn further_tools(grants: &Grants) -> Vec<String> {
    let any = |has: fn(&Profile) -> bool| grants.profiles().any(has);
    let kinds = [
        ("SQL on everything", any(|it| it.allow_sql) && !grants.hides_data()),
        ("SQL on what the agent may read", any(|it| it.allow_scoped_sql)),
        ("scripts", any(|it| it.allow_scripts)),
    ];
    let custom: BTreeSet<_> = grants.profiles().flat_map(|it| &it.custom_tools).collect();
    let kinds = kinds.into_iter().filter(|(_, has)| *has).map(|(kind, _)| kind.to_owned());
    kinds.chain(custom.into_iter().map(|name| format!("the tool {name}"))).collect()
}

fn with_draft(tx: &Tx, stored: &Policy, draft: &ProfileDraft) -> Policy {
    let mut access = ActionsByDoctype::default();
    for (doctype, action) in &draft.grants {
        access.0.entry(doctype.clone()).or_default().push(*action);
    }
    let (name, roles) = (draft.name.clone(), draft.roles.clone());
    let mut policy = stored.clone();
    policy.profiles.retain(|profile| profile.name != name);
    let profile = Profile {
        name,
        roles,
        full_access: draft.full_access,
        access,
        allow_sql: draft.allow_sql,
        allow_scoped_sql: draft.allow_scoped_sql,
        allow_scripts: draft.allow_scripts,
        custom_tools: draft.custom_tools.clone(),
        guardrails: draft.guardrails.iter().map(|values| Guardrail::read(tx, values)).collect(),
    };
    policy.profiles.extend(draft.enabled.then_some(profile));
    policy
}
