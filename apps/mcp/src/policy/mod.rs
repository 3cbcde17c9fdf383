//! What an administrator has decided about agents: settings, profiles and blocks.

mod configuration;
mod fixed;
mod grants;
mod guardrail;
mod missing;
mod oauth;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use synapse_core::{
    Action, Actor, DateStyle, Document, Error, FieldType, Result, Settings, Signer, Tx, User,
};

pub(crate) use self::grants::Grants;
pub use self::guardrail::GuardrailSummary;
pub(crate) use self::guardrail::{Guardrail, Rule, check_guardrails, follow_rename};
pub use self::missing::MissingGrant;
pub use self::oauth::OAuthSettings;
pub(crate) use self::oauth::check_origins;
use crate::{Pauses, ToolSpec, tools};

const MOST_ROWS: i64 = 500;

/// Cached until any of it changes.
#[derive(Clone)]
pub(crate) struct Policy {
    pub settings: AgentSettings,
    /// The enabled ones.
    pub profiles: Vec<Profile>,
    pub blocks: ActionsByDoctype,
    pub pauses: Arc<Pauses>,
    /// The name and label of every Password field on the site, for masking.
    pub password_fields: HashSet<String>,
    /// The DocTypes whose fields no agent may redefine, folded.
    pub configuration: HashSet<String>,
    /// Every tool of the site, offered or not.
    pub tools: Vec<Arc<ToolSpec>>,
    /// Keyed, so that a stored fingerprint of a call confirms no guess at its values.
    pub fingerprints: Signer,
}

#[derive(Clone, Deserialize)]
pub(crate) struct AgentSettings {
    pub enabled: bool,
    pub enable_read_tools: bool,
    pub enable_write_tools: bool,
    pub enable_sql_tool: bool,
    pub enable_custom_tools: bool,
    pub enable_script_tool: bool,
    pub allow_config_writes: bool,
    pub max_rows: u32,
    pub calls_per_minute: u32,
    pub date_format: String,
    pub log_payloads: bool,
    pub log_retention_days: u32,
    pub archive_log: bool,
    pub model_provider: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub name: String,
    pub roles: Vec<String>,
    pub full_access: bool,
    pub access: ActionsByDoctype,
    pub allow_sql: bool,
    pub allow_scoped_sql: bool,
    pub allow_scripts: bool,
    pub custom_tools: Vec<String>,
    pub guardrails: Vec<Guardrail>,
}

/// The ticks in a table of DocTypes. Several rows for one DocType add up.
#[derive(Clone, Default)]
pub(crate) struct ActionsByDoctype(pub HashMap<String, Vec<Action>>);

impl ActionsByDoctype {
    /// `unticked` is what a row without any tick stands for.
    fn read(rows: &[Document], prefix: &str, unticked: &[Action]) -> Self {
        let mut all = Self::default();
        for row in rows {
            let is_ticked = |action: &Action| row.flag(&format!("{prefix}_{}", action.name()));
            let ticked: Vec<_> = Action::ALL.into_iter().filter(is_ticked).collect();
            let actions =
                all.0.entry(row.text("document_type").unwrap_or_default().to_owned()).or_default();
            actions.extend(if ticked.is_empty() { unticked } else { &ticked });
        }
        all
    }

    pub(crate) fn has(&self, doctype: &str, action: Action) -> bool {
        self.0.get(doctype).is_some_and(|actions| actions.contains(&action))
    }
}

impl Profile {
    fn read(tx: &Tx, doc: &Document) -> Self {
        let column = |table: &str, field: &str| -> Vec<String> {
            doc.rows(table).iter().filter_map(|row| row.text(field)).map(str::to_owned).collect()
        };
        let guardrail = |row: &Document| Guardrail::read(tx, &Guardrail::values_of(row));
        Self {
            name: doc.name().to_owned(),
            roles: column("roles", "role"),
            full_access: doc.flag("full_access"),
            access: ActionsByDoctype::read(doc.rows("doctype_access"), "allow", &[]),
            allow_sql: doc.flag("allow_sql"),
            allow_scoped_sql: doc.flag("allow_scoped_sql"),
            allow_scripts: doc.flag("allow_scripts"),
            custom_tools: column("custom_tools", "tool"),
            guardrails: doc.rows("guardrails").iter().map(guardrail).collect(),
        }
    }

    pub(crate) fn is_held_by(&self, user: &User) -> bool {
        self.roles.iter().any(|role| user.has_role(role))
    }
}

impl AgentSettings {
    pub(crate) fn date_style(&self) -> DateStyle {
        if self.date_format == "DD-MM-YYYY" { DateStyle::DayFirst } else { DateStyle::Iso }
    }
}

impl Settings for Policy {
    async fn load(tx: &Tx, system: &Actor) -> Result<Self> {
        let settings = tx.get(system, "Synapse Settings", "Synapse Settings").await?;
        let enabled = tx.get_all(system, "Synapse Profile", json!({"enabled": 1})).await?;
        let profiles = enabled.iter().map(|doc| Profile::read(tx, doc)).collect();
        let custom = tools::custom::all(tx).await?;
        let fields = tx.doctypes().flat_map(|meta| meta.fields());
        Ok(Self {
            settings: settings.parse()?,
            fingerprints: tx.site().signer(system, "call fingerprints")?,
            profiles,
            pauses: tx.settings().await?,
            blocks: ActionsByDoctype::read(settings.rows("denied_doctypes"), "deny", &Action::ALL),
            password_fields: fields
                .filter(|field| field.kind == FieldType::Password)
                .flat_map(|field| [field.name.clone(), field.label.to_lowercase()])
                .collect(),
            configuration: configuration::doctypes(tx),
            tools: tools::built_in(Some(tx)).into_iter().chain(custom).map(Arc::new).collect(),
        })
    }
}

pub(crate) fn is_manager(user: &User) -> bool {
    user.has_role("System Manager")
}

pub(crate) fn check_settings(doc: &Document) -> Result<()> {
    match doc.get("max_rows").as_int() {
        Some(1..=MOST_ROWS) => Ok(()),
        _ => Err(Error::invalid(format!("it must be between 1 and {MOST_ROWS}.")).on("max_rows")),
    }
}
