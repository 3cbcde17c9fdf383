//! What the database records about the site itself: its format, generations and installed apps.

use std::collections::BTreeMap;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict, Query};
use sea_orm_migration::MigratorTrait;
use synapse_migrations::Migrator;

use crate::secret::Vault;
use crate::tx::Outdated;
use crate::{App, Conn, Error, Result};

/// Raised whenever an older binary could misread what this one stores.
const FORMAT_VERSION: i64 = 1;

const SITE: &str = "synapse_site";
const APPS: &str = "synapse_app";

/// Counts the commits that changed configuration. Caches are valid for one value of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Generation {
    /// Rises with any configuration, DocTypes included.
    pub settings: i64,
    pub schema: i64,
    /// A table may differ from its DocType, because a change to it is under way or was cut off.
    pub is_unsettled: bool,
}

/// A site that this binary can read.
pub(super) struct Stored {
    format_version: i64,
    /// How many of this binary's migrations it has had.
    pub migrations: usize,
    unfinished_syncs: i64,
}

impl Stored {
    pub(super) fn is_current(&self) -> bool {
        self.format_version == FORMAT_VERSION
            && self.migrations == Migrator::migrations().len()
            && self.unfinished_syncs == 0
    }
}

/// Nothing for a database that has not been set up. Fails for a site that is newer than this
/// binary, or that belongs to another key.
pub(super) async fn checked(conn: &Conn, vault: &Vault) -> Result<Option<Stored>> {
    if !exists(conn).await? {
        return Ok(None);
    }
    let Some(row) = conn.query_one(Query::select().column("format_version").from(SITE)).await?
    else {
        return Ok(None);
    };
    let format_version = row.try_get_by_index(0)?;
    if format_version > FORMAT_VERSION {
        return Err(newer(format!(
            "it has format {format_version}, and this one reads up to {FORMAT_VERSION}"
        )));
    }
    // The migrator's own check would create its table, which a reader cannot.
    let applied = conn
        .query_all(Query::select().column("version").from(Migrator::migration_table_name()))
        .await?;
    for row in &applied {
        let name: String = row.try_get_by_index(0)?;
        if !Migrator::migrations().iter().any(|known| known.name() == name) {
            return Err(newer(format!("it has the migration {name}")));
        }
    }
    // Only now, since a newer format need not have these columns.
    let own = Query::select().columns(["key_fingerprint", "unfinished_syncs"]).from(SITE).take();
    let own = conn.query_one(&own).await?.ok_or_else(missing_row)?;
    let (fingerprint, unfinished_syncs): (String, i64) = own.try_get_many_by_index()?;
    if fingerprint != vault.fingerprint() {
        return Err(Error::conflict(
            "The database holds a site with another key. To add a node, copy site.key and synapse.toml from the first; for a new site, use an empty database.",
        ));
    }
    Ok(Some(Stored { format_version, migrations: applied.len(), unfinished_syncs }))
}

pub(super) async fn exists(conn: &Conn) -> Result<bool> {
    Ok(!conn.dialect().columns(conn, &SITE.into()).await?.is_empty())
}

fn missing_row() -> Error {
    Error::internal("the site's row is missing")
}

async fn add(conn: &Conn, columns: &[&'static str], amount: i64) -> Result<()> {
    let values = columns.iter().map(|column| (*column, Expr::col(*column).add(amount)));
    conn.execute(Query::update().table(SITE).values(values)).await?;
    Ok(())
}

pub(super) fn generation_expr() -> Expr {
    Query::select().column("generation").from(SITE).take().into()
}

pub(super) async fn generation(conn: &Conn) -> Result<Generation> {
    let columns = ["generation", "schema_generation", "unfinished_syncs"];
    let select = Query::select().columns(columns).from(SITE).take();
    let row = conn.row(&select).await?.ok_or_else(missing_row)?;
    Ok(Generation {
        settings: row.get(0)?,
        schema: row.get(1)?,
        is_unsettled: row.get::<i64>(2)? > 0,
    })
}

pub(crate) async fn advance_generation(conn: &Conn, outdated: Outdated) -> Result<()> {
    match outdated {
        Outdated::Nothing => Ok(()),
        Outdated::Settings => add(conn, &["generation"], 1).await,
        Outdated::Schema => add(conn, &["generation", "schema_generation"], 1).await,
    }
}

/// While the count is above 0, a table may differ from its DocType.
pub(super) async fn count_unfinished_sync(conn: &Conn, amount: i64) -> Result<()> {
    add(conn, &["unfinished_syncs"], amount).await
}

pub(super) async fn clear_unfinished_syncs(conn: &Conn) -> Result<()> {
    conn.execute(Query::update().table(SITE).value("unfinished_syncs", 0_i64)).await?;
    Ok(())
}

pub(super) async fn record_format(conn: &Conn, vault: &Vault) -> Result<()> {
    let numbers = [1, FORMAT_VERSION, 0, 0, 0].map(Expr::val);
    let mut insert = Query::insert();
    insert
        .into_table(SITE)
        .columns([
            "id",
            "format_version",
            "generation",
            "schema_generation",
            "unfinished_syncs",
            "key_fingerprint",
        ])
        .values_panic(numbers.into_iter().chain([vault.fingerprint().into()]))
        .on_conflict(OnConflict::column("id").update_column("format_version").to_owned());
    conn.execute(&insert).await?;
    Ok(())
}

/// Each app's name, with the fingerprint of every version that has been synced, the latest last.
pub(super) async fn installed_apps(conn: &Conn) -> Result<BTreeMap<String, String>> {
    let rows = conn.query_all(Query::select().columns(["name", "fingerprints"]).from(APPS)).await?;
    rows.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
}

/// Whether the app's DocTypes differ from the site's. Fails if the site has moved on from them.
pub(super) fn has_changed(app: &App, fingerprints: &str) -> Result<bool> {
    match fingerprints.rsplit(' ').position(|known| known == fingerprint(app)) {
        None => Ok(true),
        Some(0) => Ok(false),
        Some(_) => Err(newer(format!("it has later DocTypes of the app {}", app.name))),
    }
}

/// The format is part of it, so a version that really returns to earlier DocTypes can say so.
fn fingerprint(app: &App) -> String {
    format!("{FORMAT_VERSION}:{}", &app.fingerprint()[..16])
}

pub(super) async fn record_app(conn: &Conn, app: &App) -> Result<()> {
    let earlier = installed_apps(conn).await?.remove(app.name).unwrap_or_default();
    let mut insert = Query::insert();
    insert
        .into_table(APPS)
        .columns(["name", "fingerprints"])
        .values_panic([app.name.into(), format!("{earlier} {}", fingerprint(app)).into()])
        .on_conflict(OnConflict::column("name").update_column("fingerprints").to_owned());
    conn.execute(&insert).await?;
    Ok(())
}

fn newer(sign: String) -> Error {
    Error::conflict(format!(
        "This site was written by a newer Synapse ({sign}). Use that version, or a later one."
    ))
}
