//! Backups. One is an SQLite file with a copy of every table, the site's key and its options, so it
//! restores onto any of the three databases and can be looked into with ordinary tools.

use std::fs;
use std::path::{Path, PathBuf};

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{ColumnDef, Query, Table};
use sea_orm_migration::MigratorTrait;
use synapse_migrations::Migrator;

use super::folder::{create_private, file_error};
use super::transact::SCHEMA_LOCK;
use super::{Site, SiteOptions, state};
use crate::db::{Database, File, Lock};
use crate::secret::Vault;
use crate::store::copy_table;
use crate::{Actor, App, Conn, Error, Result};

/// Holds what lives in the site's folder rather than in its database.
const FOLDER: &str = "backup_folder";

/// Whether a table is Synapse's. Others in the same database are left alone.
fn is_ours(table: &str) -> bool {
    table.starts_with("tab") || table.starts_with("synapse_") || is_migration_list(table)
}

fn is_migration_list(table: &str) -> bool {
    table == Migrator::migration_table_name().to_string()
}

async fn our_tables(conn: &Conn) -> Result<Vec<String>> {
    let mut ours = Vec::new();
    for table in conn.dialect().tables(conn).await?.into_iter().filter(|table| is_ours(table)) {
        // Many names start with `tab`, but only a DocType's table has this column.
        let columns = conn.dialect().columns(conn, &table.clone().into()).await?;
        if !table.starts_with("tab") || columns.iter().any(|column| column.name == "docstatus") {
            ours.push(table);
        }
    }
    Ok(ours)
}

#[doc(hidden)]
impl Site {
    /// Writes the site as it was at one moment, while calls go on. The file appears only when whole.
    pub async fn backup(&self, system: &Actor, file: &Path) -> Result<()> {
        system.require_system("back up a site")?;
        if file.exists() {
            return Err(Error::conflict(format!(
                "{} exists already. Choose another name.",
                file.display()
            )));
        }
        let partial =
            file.with_added_extension(format!("partial-{}", crate::secret::random_name(6)));
        create_private(&partial).map_err(|error| file_error(file, error))?;
        let written = self.write_backup(&partial).await;
        let renamed = written
            .and_then(|()| fs::rename(&partial, file).map_err(|error| file_error(file, error)));
        renamed.inspect_err(|_| _ = fs::remove_file(&partial))
    }

    async fn write_backup(&self, path: &Path) -> Result<()> {
        let file = File::open(path, true).await?;
        let to = file.begin().await?;
        let snapshot = self.db().snapshot().await?;
        let from = snapshot.as_ref().unwrap_or(self.db());
        let schema = state::generation(from).await?.schema;
        for table in our_tables(from).await? {
            copy_table(from, &to, &table).await?;
        }
        // A snapshot holds rows still, but not the shape of tables.
        drop(snapshot);
        let now = state::generation(self.db()).await?;
        if now.schema != schema || now.is_unsettled {
            return Err(Error::conflict("A DocType changed during the backup. Run it again."));
        }

        let (key, options) = (self.options().read_key()?, self.options().portable()?);
        let mut create = Table::create();
        create
            .table(FOLDER)
            .col(ColumnDef::new("site_key").text())
            .col(ColumnDef::new("options").text());
        let mut insert = Query::insert();
        insert
            .into_table(FOLDER)
            .columns(["site_key", "options"])
            .values_panic([key.into(), options.into()]);
        to.execute(&create).await?;
        to.execute(&insert).await?;
        to.commit(true).await?;
        file.close().await
    }
}

/// A backup that has been checked from end to end.
pub struct Backup {
    file: File,
    key: String,
    options: String,
    migrations: usize,
}

impl Backup {
    pub async fn open(path: &Path) -> Result<Self> {
        fs::metadata(path).map_err(|error| file_error(path, error))?;
        let damaged = |error: Error| {
            let cause = error.detail().map_or_else(|| error.to_string(), str::to_owned);
            Error::input(format!("{} is not a whole Synapse backup.", path.display()))
                .with_detail(cause)
        };
        let file = File::open(path, false).await.map_err(damaged)?;
        let conn = file.begin().await.map_err(damaged)?;
        let folder = async {
            conn.dialect().check_integrity(&conn).await?;
            let row = conn
                .query_one(Query::select().columns(["site_key", "options"]).from(FOLDER))
                .await?;
            Ok(row.ok_or_else(|| Error::internal("it has no key"))?.try_get_many_by_index()?)
        };
        let (key, options): (String, String) = folder.await.map_err(damaged)?;
        let stored = state::checked(&conn, &Vault::new(&key)).await?;
        let migrations =
            stored.ok_or_else(|| damaged(Error::internal("it has no site")))?.migrations;
        drop(conn);
        Ok(Self { file, key, options, migrations })
    }

    /// The options of the site that was backed up, but for its database, as those of `folder`.
    pub fn options(&self, folder: &Path) -> Result<SiteOptions> {
        SiteOptions::parse(&self.options, folder)
    }

    /// Makes the site that `options` describe a copy of the backup, and opens it. No server may be
    /// running on it. Only with `replace` does it give way if there is one already.
    pub async fn restore(
        self,
        options: SiteOptions,
        apps: Vec<App>,
        replace: bool,
    ) -> Result<(Site, Actor)> {
        let occupied = |place: String| {
            Error::conflict(format!(
                "There is already a site in {place}. To replace it, add --force."
            ))
        };
        let in_the_way: Vec<_> = options.files().into_iter().filter(|file| file.exists()).collect();
        if !replace && !in_the_way.is_empty() {
            return Err(occupied(options.folder.display().to_string()));
        }
        if options.sqlite_file().is_some() {
            options.prepare_folder()?;
            set_aside(&in_the_way)?;
            self.copy_into(&Database::connect(&options, true).await?).await?;
        } else {
            let server = Database::connect(&options, false).await?;
            if !replace && !our_tables(&server.reader()).await?.is_empty() {
                return Err(occupied(options.database_without_password()));
            }
            options.prepare_folder()?;
            self.copy_into(&server).await?;
            // Only now, so that after a failure the folder still says where to restore to.
            set_aside(&in_the_way)?;
        }
        options.write_key(&self.key)?;
        options.save()?;
        Site::open(options, apps).await
    }

    /// Leaves the tables as the backup's version had them. Opening the site then migrates it, and
    /// builds the indexes.
    async fn copy_into(&self, database: &Database) -> Result<()> {
        let to = match database.ddl_connection().await? {
            Some(ddl) => ddl,
            None => {
                let conn = database.begin().await?;
                conn.dialect().hold(&conn, SCHEMA_LOCK, Lock::Exclusive).await.map(|()| conn)?
            }
        };
        for table in our_tables(&to).await? {
            to.execute(Table::drop().table(table)).await?;
        }
        to.dialect().prepare_database(&to).await?;
        to.migrate(Some(self.migrations as u32)).await?;
        let from = self.file.begin().await?;
        for table in our_tables(&from).await?.into_iter().filter(|table| !is_migration_list(table))
        {
            copy_table(&from, &to, &table).await?;
        }
        state::count_unfinished_sync(&to, 1).await?;
        to.commit(true).await
    }
}

/// Keeps what a forced restore replaces, in case it was the wrong site.
fn set_aside(files: &[PathBuf]) -> Result<()> {
    let label = chrono::Utc::now().format("replaced-%Y%m%d-%H%M%S%.3f").to_string();
    for file in files {
        let folder = file.with_file_name(&label);
        let moved = fs::create_dir_all(&folder)
            .and_then(|()| fs::rename(file, folder.join(file.file_name().unwrap_or_default())));
        moved.map_err(|error| file_error(file, error))?;
    }
    Ok(())
}
