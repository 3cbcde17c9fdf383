//! Opening the site with this binary's apps.

use std::path::Path;
use std::time::Duration;

use synapse_core::{Actor, App, Backup, Json, Result, Site, SiteOptions};
use synapse_mcp::Agents;

/// A command can afford to wait its turn behind a busy server, where a request cannot.
const COMMAND_WRITE_WAIT: Duration = Duration::from_secs(60);

/// The site, with the capability that only the command line has.
pub(crate) struct Operator {
    pub site: Site,
    pub system: Actor,
}

fn apps() -> Vec<App> {
    let erp = synapse_erp::app().fixtures(synapse_erp::STARTER_PROFILES);
    vec![synapse_mcp::app(), synapse_web::app(), erp]
}

impl Operator {
    pub(crate) async fn create(options: SiteOptions) -> Result<Self> {
        Site::create(options, apps()).await.map(|(site, system)| Self { site, system })
    }

    pub(crate) async fn open_with(options: SiteOptions) -> Result<Self> {
        Site::open(options, apps()).await.map(|(site, system)| Self { site, system })
    }

    pub(crate) async fn restore(
        backup: Backup,
        options: SiteOptions,
        replace: bool,
    ) -> Result<Self> {
        backup.restore(options, apps(), replace).await.map(|(site, system)| Self { site, system })
    }

    /// Opens the site for one command.
    pub(crate) async fn open(folder: &Path) -> Result<Self> {
        let mut options = SiteOptions::load(folder)?;
        options.write_wait = options.write_wait.max(COMMAND_WRITE_WAIT);
        Self::open_with(options).await
    }

    pub(crate) fn agents(&self) -> Agents {
        Agents::new(self.site.clone(), self.system.clone())
    }

    pub(crate) async fn set_password(&self, user: &str, password: &str) -> Result<()> {
        let values = [("new_password".to_owned(), Json::from(password))].into_iter().collect();
        self.site
            .transact(async |tx| tx.update(&self.system, "User", user, &values).await.map(drop))
            .await
    }
}

/// Long enough to be safe, and easy to copy from a terminal.
pub(crate) fn generate_password() -> String {
    [5, 5, 5, 5].map(synapse_core::secret::random_name).join("-")
}
