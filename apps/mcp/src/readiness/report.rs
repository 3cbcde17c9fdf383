//! A report and its items.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::shell::Shell;

#[derive(Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Nothing is missing. There may still be warnings.
    pub ready: bool,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
#[non_exhaustive]
pub struct Check {
    pub id: String,
    pub status: Status,
    pub message: String,
    /// What to run or change, unless all is well.
    pub fix: Option<String>,
    /// The URL of the desk's page for the same fix, where it has one.
    pub page: Option<String>,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

/// A fix that can be made in the desk.
pub enum Remedy {
    /// Gives a field of a Single this value.
    Set {
        doctype: &'static str,
        field: &'static str,
        value: i64,
    },
    NewProfile,
    EditProfile(String),
    /// Gives a user one of a profile's roles.
    FindHolder,
    /// Lifts a pause.
    Resume,
}

impl Remedy {
    /// The DocType whose list or form makes it.
    pub(super) fn doctype(&self) -> &'static str {
        match self {
            Self::Set { doctype, .. } => doctype,
            Self::NewProfile | Self::EditProfile(_) => "Synapse Profile",
            Self::FindHolder => "User",
            Self::Resume => "Synapse Pause",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Agents cannot work until it is fixed.
    Missing,
    Warning,
    /// Optional, and switched off.
    Off,
}

impl Check {
    pub fn ok(id: &str, message: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            status: Status::Ok,
            message: message.into(),
            fix: None,
            page: None,
            remedy: None,
        }
    }

    pub fn new(
        id: &str,
        status: Status,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { status, fix: Some(fix.into()), ..Self::ok(id, message) }
    }

    pub(super) fn remedied_by(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// Something that is put right by giving a field of a Single this value.
    pub(super) fn setting(
        shell: &Shell,
        id: &str,
        status: Status,
        message: &str,
        (doctype, field, value): (&'static str, &'static str, i64),
    ) -> Self {
        Self::new(id, status, message, shell.import(&json!({"doctype": doctype, field: value})))
            .remedied_by(Remedy::Set { doctype, field, value })
    }

    /// A tick in a Single, named as its field.
    pub(super) fn switch(
        shell: &Shell,
        doctype: &'static str,
        field: &'static str,
        is_on: bool,
        otherwise: Status,
        [on, off]: [&str; 2],
    ) -> Self {
        match is_on {
            true => Self::ok(field, on),
            false => Self::setting(shell, field, otherwise, off, (doctype, field, 1)),
        }
    }
}

impl Report {
    pub fn of(checks: Vec<Check>) -> Self {
        Self { ready: checks.iter().all(|check| check.status != Status::Missing), checks }
    }

    /// The report on a folder that holds no site.
    pub fn without_site(folder: &Path) -> Self {
        let cause = format!("There is no site in {}.", folder.display());
        Self::unopened(cause, Shell(folder).synapse("init"))
    }

    /// The report on a site that could not be opened.
    pub fn unopened(cause: String, fix: String) -> Self {
        Self::of(vec![Check::new("database", Status::Missing, cause, fix)])
    }
}
