//! Whether the log can be written, is pruned, and has its chain intact.

use chrono::{Duration, Utc};
use synapse_core::{Result, secret};

use super::shell::Shell;
use super::{Check, Status};
use crate::Agents;
use crate::log::{Chain, LOG, RETENTION_JOB};
use crate::policy::Policy;

/// A running server links a row within seconds.
const LONGEST_UNLINKED: Duration = Duration::minutes(10);

impl Agents {
    /// Really writes a row, and rolls it back.
    pub(super) async fn log_is_writable(&self, policy: &Policy) -> Check {
        let attempt = async {
            let tx = self.site.write().await?;
            let mut row = tx.new_entry(&self.system, LOG)?;
            row.set("name", secret::ordered_name())?;
            crate::log::append(&tx, &self.system, vec![row]).await
        };
        match attempt.await {
            Ok(()) if policy.settings.log_payloads => {
                Check::ok("log", "Every call is logged, with its arguments and changes.")
            }
            Ok(()) => Check::ok("log", "Every call is logged, without field values."),
            Err(error) => Check::new(
                "log",
                Status::Missing,
                format!(
                    "The log cannot be written, so every call fails: {}",
                    error.detail().map_or(error.to_string(), String::from)
                ),
                "Check the database's free space and permissions, and that no long import holds it.",
            ),
        }
    }

    pub(super) async fn retention(&self, shell: &Shell<'_>, policy: &Policy) -> Result<Check> {
        const ID: &str = "log_retention";
        let days = policy.settings.log_retention_days;
        let fix = shell.synapse("serve");
        Ok(match self.site.job_finished_at(RETENTION_JOB).await? {
            _ if days == 0 => {
                let fix = ("Synapse Settings", "log_retention_days", 90);
                Check::setting(shell, ID, Status::Off, "Log rows are kept for ever.", fix)
            }
            Some(at) if Utc::now() - at < Duration::days(2) => Check::ok(
                ID,
                format!(
                    "Log rows are kept for {days} days. The job last ran at {}.",
                    at.format("%F %R UTC")
                ),
            ),
            Some(at) => Check::new(
                ID,
                Status::Warning,
                format!(
                    "The retention job, which the server runs daily, has not run since {}.",
                    at.format("%F")
                ),
                fix,
            ),
            None => Check::new(
                ID,
                Status::Warning,
                "The retention job has not run yet. The server runs it at start, then daily.",
                fix,
            ),
        })
    }

    pub(super) async fn log_chain(&self, shell: &Shell<'_>) -> Result<Check> {
        const ID: &str = "log_chain";
        let warning =
            |message, command| Check::new(ID, Status::Warning, message, shell.synapse(command));
        let last = self.last_verification().await?;
        if let Some(problem) = last.as_ref().and_then(|last| last.problems.first()) {
            let message = format!("The log has been tampered with. {problem}");
            return Ok(warning(message, "audit verify"));
        }
        if let Some(doubt) = last.as_ref().and_then(|last| last.warning.clone()) {
            return Ok(warning(doubt, "audit verify"));
        }
        // Whether the log can be used at all is another check's to say.
        let since = Chain::of(&self.site, &self.system)?.unlinked_since().await.unwrap_or_default();
        if let Some(since) = since.filter(|since| Utc::now() - *since > LONGEST_UNLINKED) {
            let message = format!(
                "Log rows since {} are not linked yet, so their removal would not show. The server links them.",
                since.format("%F %R UTC")
            );
            return Ok(warning(message, "serve"));
        }
        let message = match last {
            Some(last) => {
                format!("The log's chain was intact at {}.", last.time.format("%F %R UTC"))
            }
            None => "Log rows are chained. The server verifies them at start, then daily.".into(),
        };
        Ok(Check::ok(ID, message))
    }
}
