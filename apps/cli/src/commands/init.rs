use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use synapse_core::{SiteOptions, User};

use crate::console::Stdout;
use crate::site::{Operator, generate_password};

const PASSWORD_VARIABLE: &str = "SYNAPSE_ADMIN_PASSWORD";

#[derive(clap::Args)]
#[command(
    after_help = "Administrator's password is SYNAPSE_ADMIN_PASSWORD, or else is generated and shown once."
)]
pub(crate) struct Init {
    /// A postgres:// or mariadb:// URL of an empty database [default: SQLite, in the site's folder]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// Where clients will reach the site, such as https://erp.example.com
    #[arg(long, value_name = "PUBLIC_URL")]
    url: Option<String>,
}

impl Init {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let given = given_password()?;
        let mut options = SiteOptions::load(folder)?;
        options.database_url = self.database_url.unwrap_or(options.database_url);
        options.public_url = self.url.or(options.public_url);
        let operator = Operator::create(options).await?;

        let password = given.clone().unwrap_or_else(generate_password);
        operator.set_password("Administrator", &password).await?;
        eprintln!(
            "Created a site in {}. It is closed to agents: `synapse check` says how to open it.",
            folder.display()
        );
        if given.is_none() {
            writeln!(Stdout, "Administrator's password, shown only now: {password}")?;
        }
        Ok(())
    }
}

/// Checked before anything is created.
pub(super) fn given_password() -> Result<Option<String>> {
    let password = std::env::var(PASSWORD_VARIABLE).ok().filter(|password| !password.is_empty());
    password.as_deref().map(User::check_new_password).transpose().context(PASSWORD_VARIABLE)?;
    Ok(password)
}
