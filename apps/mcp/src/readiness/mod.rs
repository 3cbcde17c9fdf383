//! The readiness report: what is set up and what is missing, in the order to fix it.

mod custom_tools;
mod email;
mod guardrails;
mod log;
mod profiles;
mod report;
mod shell;
mod single_sign_on;
mod sql;
mod switches;

use synapse_core::Result;

pub use self::report::{Check, Remedy, Report, Status};
use self::shell::Shell;
use crate::policy::Policy;
use crate::{Agents, OAuthSettings};

impl Agents {
    pub async fn readiness(&self) -> Result<Report> {
        let tx = self.site.read().await?;
        let (policy, oauth) =
            (tx.settings::<Policy>().await?, tx.settings::<OAuthSettings>().await?);
        let shell = Shell(&self.site.options().folder);
        let mut checks = vec![
            Check::ok("database", "The database answers, and its migrations are applied."),
            self.public_url(),
        ];
        checks.extend(switches::oauth(&shell, &oauth));
        checks.extend(switches::tools(&shell, &policy));
        checks.push(switches::pauses(&policy.pauses));
        checks.extend(profiles::checks(&tx, &self.system, &policy).await?);
        checks.extend(guardrails::checks(&policy));
        checks.push(switches::blocks(&policy));
        checks.extend(single_sign_on::checks(&tx, &self.system, &shell).await?);
        checks.extend(custom_tools::checks(&tx, &self.system, &policy).await?);
        checks.push(email::check(&tx, &self.system).await?);
        checks.extend(sql::checks(&tx, &self.system, &shell, &policy).await);
        checks.extend([
            self.log_is_writable(&policy).await,
            self.retention(&shell, &policy).await?,
            self.log_chain(&shell).await?,
        ]);
        for check in &mut checks {
            let slug =
                check.remedy.as_ref().map(|it| it.doctype().to_lowercase().replace(' ', "-"));
            check.page = slug.map(|slug| format!("{}/app/{slug}", self.site.public_url()));
        }
        Ok(Report::of(checks))
    }

    fn public_url(&self) -> Check {
        let url = self.site.public_url();
        if url.starts_with("https://") {
            return Check::ok("public_url", format!("Clients connect to {url}/mcp."));
        }
        Check::new(
            "public_url",
            Status::Warning,
            format!(
                "The public URL is {url}, without HTTPS. It suits clients on this machine only."
            ),
            "Put a TLS proxy in front, and set public_url = \"https://…\" in synapse.toml.",
        )
    }
}
