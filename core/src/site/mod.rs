//! A site: one folder, one database, and the apps that run on it.

mod backup;
mod closing;
mod config;
mod doctypes;
mod folder;
mod install;
mod jobs;
mod long_reads;
mod options;
mod passwords;
mod redefine;
mod signer;
pub(crate) mod state;
mod transact;

use std::sync::{Arc, PoisonError, RwLock};

use sea_orm::sea_query::Expr;
use tokio::sync::Semaphore;

pub use self::backup::Backup;
use self::closing::Closing;
pub(crate) use self::config::Config;
pub use self::options::{LogFormat, SiteOptions};
pub use self::passwords::VerifiedPassword;
pub use self::signer::Signer;
pub(crate) use self::transact::Tables;
use crate::app::Registry;
use crate::db::Database;
use crate::secret::Vault;
use crate::{Actor, App, Conn, Error, Result, Tx};

/// A handle that is cheap to clone.
#[derive(Clone)]
pub struct Site(Arc<Shared>);

struct Shared {
    options: SiteOptions,
    public_url: String,
    vault: Vault,
    registry: Registry,
    database: Database,
    readers: Conn,
    config: RwLock<Option<Arc<Config>>>,
    /// Held while configuration is loaded, so that a burst of calls loads it once.
    loading: tokio::sync::Mutex<()>,
    /// The same for bringing the tables up to date.
    upgrading: tokio::sync::Mutex<()>,
    script_turns: Arc<Semaphore>,
    long_reads: Arc<Semaphore>,
    closing: Closing,
}

impl Site {
    /// Creates a closed site in the options' folder. Also gives the system actor, which is why
    /// only the command line calls this.
    #[doc(hidden)]
    pub async fn create(options: SiteOptions, apps: Vec<App>) -> Result<(Self, Actor)> {
        if options.site_exists() {
            return Err(Error::conflict(format!(
                "There is already a site in {}.",
                options.folder.display()
            )));
        }
        options.prepare_folder()?;
        options.ensure_key()?;
        let (site, system) = Self::start(options, apps, true).await?;
        // Last, so that an interrupted attempt does not count as a site.
        site.options().save()?;
        Ok((site, system))
    }

    /// Opens a site, first migrating it if this binary is newer. See [`create`](Self::create).
    #[doc(hidden)]
    pub async fn open(options: SiteOptions, apps: Vec<App>) -> Result<(Self, Actor)> {
        if !options.site_exists() {
            return Err(Error::not_found(format!(
                "There is no site in {}. Create one with `synapse init`, or name its folder with --site.",
                options.folder.display()
            )));
        }
        Self::start(options, apps, false).await
    }

    async fn start(options: SiteOptions, apps: Vec<App>, is_new: bool) -> Result<(Self, Actor)> {
        let (public_url, vault) = (options.base_url()?, Vault::new(&options.read_key()?));
        let database = Database::connect(&options, is_new).await?;
        let site = Self(Arc::new(Shared {
            public_url,
            vault,
            registry: Registry::new(apps)?,
            script_turns: Arc::new(Semaphore::new(options.script_threads.get().into())),
            long_reads: long_reads::turns(&database),
            readers: database.reader(),
            database,
            options,
            config: RwLock::default(),
            loading: tokio::sync::Mutex::default(),
            upgrading: tokio::sync::Mutex::default(),
            closing: Closing::default(),
        }));
        if !state::exists(site.db()).await? {
            site.check_may_set_up(is_new).await?;
        }
        site.bring_up_to_date().await?;
        Ok((site, Actor::system()))
    }

    /// An empty database is no reason to make a new site where one has existed, and the tables of
    /// a Frappe site would be taken for our own.
    async fn check_may_set_up(&self, is_new: bool) -> Result<()> {
        let tables = self.db().dialect().tables(self.db()).await?;
        let problem = match is_new {
            false => "holds no site. Check database_url, or restore a backup",
            true if tables.iter().any(|table| table.starts_with("tab")) => {
                "has another system's tables. Use an empty one"
            }
            true => return Ok(()),
        };
        Err(Error::input(format!(
            "The database {} {problem}.",
            self.options().database_without_password()
        )))
    }

    #[doc(hidden)]
    pub fn options(&self) -> &SiteOptions {
        &self.0.options
    }

    /// Where clients reach the site, without a trailing slash.
    pub fn public_url(&self) -> &str {
        &self.0.public_url
    }

    /// A connection that only reads, for an app's fixed tables.
    #[doc(hidden)]
    pub fn db(&self) -> &Conn {
        &self.0.readers
    }

    pub async fn read(&self) -> Result<Tx> {
        self.read_at(state::generation(self.db()).await?.settings).await
    }

    /// Selects the number for [`read_at`](Self::read_at), as part of another statement.
    #[doc(hidden)]
    pub fn generation_expr() -> Expr {
        state::generation_expr()
    }

    /// Reads with configuration that is at least as new as `generation`.
    #[doc(hidden)]
    pub async fn read_at(&self, generation: i64) -> Result<Tx> {
        Ok(Tx::new(self.clone(), self.0.database.reader(), self.config(generation).await?))
    }

    async fn config(&self, generation: i64) -> Result<Arc<Config>> {
        let cached = || self.0.config.read().unwrap_or_else(PoisonError::into_inner).clone();
        let fresh = || cached().filter(|config| config.generation.settings >= generation);
        if let Some(config) = fresh() {
            return Ok(config);
        }
        let _loading = self.0.loading.lock().await;
        if let Some(config) = fresh() {
            return Ok(config);
        }
        let snapshot = self.db().snapshot().await?;
        let conn = snapshot.as_ref().unwrap_or(self.db());
        let generation = state::generation(conn).await?;
        let schema = match cached().filter(|old| old.generation.schema == generation.schema) {
            Some(old) => old.schema.clone(),
            None => {
                let installed = state::installed_apps(conn).await?.into_keys().collect();
                Arc::new(doctypes::load_schema(conn, self.registry(), installed).await?)
            }
        };
        let config = Arc::new(Config::load(conn, generation, schema).await?);
        *self.0.config.write().unwrap_or_else(PoisonError::into_inner) = Some(config.clone());
        Ok(config)
    }

    /// Encrypts text under the site's key, for a fixed table.
    #[doc(hidden)]
    pub fn seal(&self, system: &Actor, plain: &str) -> Result<String> {
        system.require_system("use the site's key")?;
        self.vault().seal(plain)
    }

    #[doc(hidden)]
    pub fn unseal(&self, system: &Actor, sealed: &str) -> Result<String> {
        system.require_system("use the site's key")?;
        self.vault().open(sealed)
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.0.registry
    }

    pub(crate) fn script_turns(&self) -> Arc<Semaphore> {
        self.0.script_turns.clone()
    }

    pub(crate) fn vault(&self) -> &Vault {
        &self.0.vault
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0.database
    }
}
