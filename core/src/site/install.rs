//! Setting a database up, installing apps, and following a newer binary.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono_tz::Tz;
use futures_util::future::BoxFuture;

use super::redefine::settle_rows;
use super::transact::{Runs, SCHEMA_LOCK};
use super::{Config, Site, doctypes, state};
use crate::db::Lock;
use crate::meta::Schema;
use crate::text::{quote, suggest};
use crate::tx::Outdated;
use crate::{Actor, App, Conn, Error, Fixture, Json, Meta, Result, Tx, store};

#[derive(Clone, Copy, Default)]
struct Upgrade {
    /// An optional app to install.
    adding: Option<&'static str>,
    /// Sync every table, not only those of the apps that are new to the site.
    is_thorough: bool,
}

/// An app whose DocTypes differ from the site's, with whether it is new to the site.
type Due<'a> = (&'a App, bool);

#[doc(hidden)]
impl Site {
    /// The apps that can be installed, each with whether it is.
    pub async fn apps(&self) -> Result<Vec<(&'static str, bool)>> {
        let installed = state::installed_apps(self.db()).await?;
        let optional = self.registry().apps.iter().filter(|app| app.is_optional);
        Ok(optional.map(|app| (app.name, installed.contains_key(app.name))).collect())
    }

    /// Installs an optional app, all or nothing. One that is installed is left as it is.
    pub async fn install(&self, system: &Actor, app: &str) -> Result<()> {
        system.require_system("install an app")?;
        let apps = self.apps().await?;
        match apps.iter().find(|(name, _)| name.eq_ignore_ascii_case(app)) {
            Some((name, _)) => {
                self.upgrade(Upgrade { adding: Some(name), ..Upgrade::default() }).await
            }
            None => {
                let hint = suggest(app, apps.iter().map(|(name, _)| *name));
                Err(Error::not_found(format!("There is no app {}.{hint}", quote(app))))
            }
        }
    }

    /// Checks every table against its DocType, and adds whatever is missing.
    pub async fn migrate(&self, system: &Actor) -> Result<()> {
        system.require_system("migrate a site")?;
        self.upgrade(Upgrade { is_thorough: true, ..Upgrade::default() }).await
    }

    pub(super) async fn bring_up_to_date(&self) -> Result<()> {
        let _upgrading = self.0.upgrading.lock().await;
        let is_current =
            state::checked(self.db(), self.vault()).await?.is_some_and(|site| site.is_current())
                && self.apps_due(self.db(), None).await?.is_empty();
        if is_current { Ok(()) } else { self.upgrade(Upgrade::default()).await }
    }

    async fn apps_due(&self, conn: &Conn, adding: Option<&str>) -> Result<Vec<Due<'_>>> {
        let installed = state::installed_apps(conn).await?;
        let mut due = Vec::new();
        for app in &self.registry().apps {
            due.extend(match installed.get(app.name) {
                Some(synced) => state::has_changed(app, synced)?.then_some((app, false)),
                None => (!app.is_optional || adding == Some(app.name)).then_some((app, true)),
            });
        }
        Ok(due)
    }

    fn upgrade(&self, upgrade: Upgrade) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let ddl = self.database().ddl_connection().await?;
            let mut runs = Runs::default();
            loop {
                let (mut tx, apps) = self.begin_upgrade(upgrade, ddl.as_ref(), &runs).await?;
                let outcome = import_apps(&mut tx, &apps).await;
                if let Some(result) = runs.conclude(tx, outcome).await {
                    return result;
                }
            }
        })
    }

    /// Looks at what is needed only once it holds the lock, since another node may have done it.
    async fn begin_upgrade(
        &self,
        upgrade: Upgrade,
        side: Option<&Conn>,
        runs: &Runs,
    ) -> Result<(Tx, Vec<Due<'_>>)> {
        // The table that holds the lock may be among those to be created.
        if let Some(side) = side {
            self.migrate_fixed_tables(side).await?;
        }
        let mut conn = self.database().begin().await?;
        conn.dialect().hold(&conn, SCHEMA_LOCK, Lock::Exclusive).await?;
        conn.set_schema_tag(rand::random());
        if side.is_none() {
            self.migrate_fixed_tables(&conn).await?;
        }
        let ddl = side.unwrap_or(&conn);
        let generation = state::generation(ddl).await?;
        let apps = self.apps_due(ddl, upgrade.adding).await?;
        // Another binary may lay out the site's own tables in another way too.
        let is_new_binary = apps.iter().any(|(_, is_new)| !is_new);
        let is_thorough = upgrade.is_thorough || generation.is_unsettled || is_new_binary;
        let schema = Arc::new(self.upgraded_schema(ddl, &apps).await?);

        let is_due = |meta: &&Arc<Meta>| {
            is_thorough || apps.iter().any(|(app, _)| meta.controller.app == Some(app.name))
        };
        store::sync_table(ddl, schema.get("System Settings")?, Tz::UTC).await?;
        let zone = Config::load(ddl, generation, schema.clone()).await?.site.zone;
        for meta in schema.all().filter(is_due) {
            store::sync_table(ddl, meta, zone)
                .await
                .map_err(|error| error.at(format!("DocType {}", meta.name)))?;
            settle_rows(ddl, None, meta).await?;
        }
        for meta in schema.all().filter(|meta| !is_due(meta)) {
            store::search_index::refresh(ddl, meta).await?;
        }
        state::clear_unfinished_syncs(ddl).await?;

        let config = Config::load(ddl, generation, schema).await?;
        let mut tx = Tx::new(self.clone(), conn, Arc::new(config));
        tx.conn.set_schema_tag(rand::random());
        tx.outdated = Outdated::Schema;
        tx.is_installing = true;
        runs.prepare(&mut tx, side).await?;
        Ok((tx, apps))
    }

    async fn migrate_fixed_tables(&self, conn: &Conn) -> Result<()> {
        if state::checked(conn, self.vault()).await?.is_none() {
            conn.dialect().prepare_database(conn).await?;
        }
        conn.migrate(None).await?;
        state::record_format(conn, self.vault()).await
    }

    /// The schema with this binary's DocTypes. The tables that it is read from are synced first.
    async fn upgraded_schema(&self, ddl: &Conn, apps: &[Due<'_>]) -> Result<Schema> {
        let mut installed: BTreeSet<_> = state::installed_apps(ddl).await?.into_keys().collect();
        installed.extend(apps.iter().map(|(app, _)| app.name.to_owned()));
        for meta in doctypes::foundation(self.registry(), installed.clone())?.all() {
            store::sync_table(ddl, meta, Tz::UTC).await?;
        }
        let schema = doctypes::load_schema(ddl, self.registry(), installed).await?;
        for (app, _) in apps.iter().filter(|(_, is_new)| *is_new) {
            for meta in schema.all().filter(|meta| meta.controller.app == Some(app.name)) {
                if store::load_one(ddl, schema.get("DocType")?, &meta.name).await?.is_some() {
                    return Err(Error::conflict(format!(
                        "{} defines {}, but the site has its own.",
                        app.name, meta.name
                    )));
                }
            }
        }
        Ok(schema)
    }
}

async fn import_apps(tx: &mut Tx, apps: &[Due<'_>]) -> Result<()> {
    for (app, is_new) in apps {
        tx.import(&Actor::system(), &documents_of(app, *is_new)?).await?;
        state::record_app(&tx.conn, app).await?;
    }
    Ok(())
}

fn documents_of(app: &App, with_fixtures: bool) -> Result<Vec<Fixture>> {
    let mut documents = Vec::new();
    for (definition, _) in &app.definitions {
        let mut file: Json = serde_json::from_str(definition).map_err(Error::internal)?;
        file["doctype"] = "DocType".into();
        documents.extend(Fixture::read(app.name, file)?);
    }
    for text in app.fixtures.iter().filter(|_| with_fixtures) {
        documents
            .extend(Fixture::read(app.name, serde_json::from_str(text).map_err(Error::internal)?)?);
    }
    Ok(documents)
}
