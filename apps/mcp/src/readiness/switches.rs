//! What an administrator has switched on or off, blocked or paused.

use super::shell::Shell;
use super::{Check, Remedy, Status};
use crate::policy::Policy;
use crate::{OAuthSettings, Pauses};

pub(super) fn oauth(shell: &Shell, oauth: &OAuthSettings) -> [Check; 3] {
    let switch = |field, is_on, messages| {
        Check::switch(shell, "OAuth Settings", field, is_on, Status::Missing, messages)
    };
    [
        switch(
            "show_protected_resource_metadata",
            oauth.show_protected_resource_metadata,
            [
                "The endpoint tells clients where to sign in.",
                "The endpoint does not tell clients where to sign in.",
            ],
        ),
        switch(
            "show_auth_server_metadata",
            oauth.show_auth_server_metadata,
            [
                "The OAuth server's metadata is published.",
                "The OAuth server's metadata is not published.",
            ],
        ),
        Check::switch(
            shell,
            "OAuth Settings",
            "enable_dynamic_client_registration",
            oauth.enable_dynamic_client_registration,
            // Then some clients can still sign in.
            if oauth.enable_client_id_metadata_documents {
                Status::Warning
            } else {
                Status::Missing
            },
            ["New clients can register themselves.", "New clients cannot register themselves."],
        ),
    ]
}

pub(super) fn tools(shell: &Shell, policy: &Policy) -> Vec<Check> {
    let settings = &policy.settings;
    let switch = |field, is_on, otherwise, messages| {
        Check::switch(shell, "Synapse Settings", field, is_on, otherwise, messages)
    };
    let without_reading =
        if settings.enable_write_tools { Status::Warning } else { Status::Missing };
    let mut checks = vec![
        switch(
            "enabled",
            settings.enabled,
            Status::Missing,
            ["The endpoint is on.", "The endpoint is off, and refuses every call."],
        ),
        switch(
            "enable_read_tools",
            settings.enable_read_tools,
            without_reading,
            ["Read tools are on.", "Read tools are off."],
        ),
        switch(
            "enable_write_tools",
            settings.enable_write_tools,
            Status::Off,
            ["Write tools are on.", "Write tools are off."],
        ),
        switch(
            "enable_script_tool",
            settings.enable_script_tool,
            Status::Off,
            ["The script tool is on.", "The script tool is off."],
        ),
    ];
    if settings.allow_config_writes {
        const FIELD: &str = "allow_config_writes";
        let message = "A System Manager's agent may change DocTypes, roles, users and permissions.";
        checks.push(Check::setting(
            shell,
            FIELD,
            Status::Warning,
            message,
            ("Synapse Settings", FIELD, 0),
        ));
    }
    checks
}

pub(super) fn blocks(policy: &Policy) -> Check {
    let mut blocked: Vec<_> = policy.blocks.0.keys().map(String::as_str).collect();
    blocked.sort_unstable();
    match blocked.as_slice() {
        [] => Check::ok("blocks", "No DocType is blocked, beyond the fixed rules."),
        names => Check::ok("blocks", format!("Blocked, wholly or in part: {}.", names.join(", "))),
    }
}

pub(super) fn pauses(pauses: &Pauses) -> Check {
    const ID: &str = "paused";
    let mut users: Vec<_> = pauses.all().iter().map(|pause| pause.user.as_deref()).collect();
    users.sort_unstable();
    users.dedup();
    let (status, message) = match users.as_slice() {
        [] => return Check::ok(ID, "No agent is paused."),
        [None, ..] => (Status::Missing, "All agents are paused, so every call is refused.".into()),
        _ => {
            let users: Vec<_> = users.into_iter().flatten().collect();
            (Status::Warning, format!("The agents of {} are paused.", users.join(", ")))
        }
    };
    Check::new(ID, status, message, "Resume them in the desk, under Stop agents.")
        .remedied_by(Remedy::Resume)
}
