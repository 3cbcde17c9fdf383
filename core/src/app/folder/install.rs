//! Installing or upgrading an app from its folder, in one transaction.

use std::collections::BTreeSet;

use serde_json::json;

use super::{FolderApp, text_of};
use crate::script::DOCTYPE as SCRIPT;
use crate::text::{fold, quote};
use crate::{
    Actor, Document, Error, Fixture, Json, Object, Query, Result, Site, Tx, secret, store,
};

const DOCTYPE: &str = "Installed App";

#[non_exhaustive]
pub struct InstalledApp {
    pub name: String,
    pub version: String,
}

/// What an installation did.
#[non_exhaustive]
pub struct Installation {
    /// The version that it replaced.
    pub earlier_version: Option<String>,
    /// How many fixtures were new or had changed.
    pub fixtures: usize,
    pub removed_scripts: Vec<String>,
    pub warnings: BTreeSet<String>,
}

#[doc(hidden)]
impl Site {
    /// The apps that were installed from folders, in order of name.
    pub async fn folder_apps(&self) -> Result<Vec<InstalledApp>> {
        let tx = self.read().await?;
        let docs = store::load_all(&tx.conn, tx.schema().get(DOCTYPE)?, None).await?;
        let read = |doc: &Document| InstalledApp {
            name: doc.name().to_owned(),
            version: doc.get("version").to_text(),
        };
        let mut apps: Vec<_> = docs.iter().map(read).collect();
        apps.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(apps)
    }

    /// All or nothing. Scripts that the folder no longer has are removed; no other document is.
    pub async fn install_folder(&self, system: &Actor, app: &FolderApp) -> Result<Installation> {
        system.require_system("install an app")?;
        if self.registry().apps.iter().any(|built_in| built_in.name == app.name) {
            let message = format!("{} is the name of a built-in app. Choose another.", app.name);
            return Err(Error::conflict(message));
        }
        self.transact(async move |tx| Box::pin(app.install(tx, system)).await).await
    }
}

impl FolderApp {
    async fn install(&self, tx: &mut Tx, system: &Actor) -> Result<Installation> {
        tx.hold(DOCTYPE).await?;
        let records = store::load_all(&tx.conn, tx.schema().get(DOCTYPE)?, None).await?;
        let earlier = records.iter().find(|record| record.name() == self.name);
        self.check_doctypes_are_ours(tx, &records)?;
        let mut warnings = tx.import(system, &self.doctypes).await?.warnings;
        // Before the fixtures, which go through the new hooks and not through the old.
        let removed_scripts = self.replace_scripts(tx, system).await?;

        // One that has not changed is left alone, and so keeps what the site has made of it.
        let loaded: BTreeSet<_> = lines(earlier, "fixtures").collect();
        let is_due = |fixture: &&Fixture| !loaded.contains(digest(fixture).as_str());
        let due: Vec<_> = self.fixtures.iter().filter(is_due).cloned().collect();
        warnings.extend(tx.import(system, &due).await?.warnings);
        warnings.extend(self.warnings.iter().cloned());
        self.record(tx, system, earlier).await?;
        let earlier_version = earlier.map(|record| record.get("version").to_text());
        Ok(Installation { earlier_version, fixtures: due.len(), removed_scripts, warnings })
    }

    /// A DocType that was drafted in the desk can move into an app of the same module.
    fn check_doctypes_are_ours(&self, tx: &Tx, records: &[Document]) -> Result<()> {
        for definition in &self.doctypes {
            let Some(meta) = tx.doctype(text_of(definition, "name")) else { continue };
            let has_it =
                |record: &&Document| lines(Some(*record), "doctypes").any(|it| it == meta.name);
            let holder =
                match records.iter().find(has_it).map(Document::name).or(meta.controller.app) {
                    Some(app) if app == self.name => continue,
                    Some(app) => format!("the app {app} does too"),
                    None if meta.module.as_deref() == Some(text_of(definition, "module")) => {
                        continue;
                    }
                    None => "the site has its own, in another module".to_owned(),
                };
            return Err(Error::conflict(format!(
                "{} defines {}, but {holder}.",
                self.name, meta.name
            )));
        }
        Ok(())
    }

    /// Gives the names of those that were removed.
    async fn replace_scripts(&self, tx: &mut Tx, system: &Actor) -> Result<Vec<String>> {
        let wanted: BTreeSet<_> =
            self.scripts.iter().map(|it| fold(text_of(it, "name").trim())).collect();
        let mut removed = Vec::new();
        tx.is_installing = true;
        for row in tx.list(system, SCRIPT, &Query::new(Json::Null, &["name", "app"])).await?.rows {
            let (name, app) = (row.get("name").to_text(), row.get("app").as_text());
            match (wanted.contains(&fold(&name)), app == Some(self.name.as_str())) {
                (true, false) => {
                    let holder = app.map_or("the site".to_owned(), |app| format!("the app {app}"));
                    return Err(Error::conflict(format!(
                        "{} has a script called {}, but {holder} has one too.",
                        self.name,
                        quote(&name)
                    )));
                }
                (false, true) => {
                    tx.delete(system, SCRIPT, &name).await?;
                    removed.push(name);
                }
                _ => {}
            }
        }
        tx.import(system, &self.scripts).await?;
        tx.is_installing = false;
        tx.reload_schema().await.map(|()| removed)
    }

    async fn record(&self, tx: &mut Tx, system: &Actor, earlier: Option<&Document>) -> Result<()> {
        let defined = self.doctypes.iter().filter_map(|it| tx.doctype(text_of(it, "name")));
        let doctypes: BTreeSet<_> =
            defined.map(|meta| meta.name.as_str()).chain(lines(earlier, "doctypes")).collect();
        let values = json!({
            "version": self.version,
            "description": self.description,
            "doctypes": Vec::from_iter(doctypes).join("\n"),
            "fixtures": self.fixtures.iter().map(digest).collect::<Vec<_>>().join("\n"),
        });
        let mut values: Object = serde_json::from_value(values).map_err(Error::internal)?;
        if earlier.is_some() {
            return tx.update(&system.elevated(), DOCTYPE, &self.name, &values).await.map(drop);
        }
        values.insert("name".into(), self.name.as_str().into());
        tx.insert(&system.elevated(), DOCTYPE, &values).await.map(drop)
    }
}

fn lines<'a>(record: Option<&'a Document>, field: &str) -> std::str::Lines<'a> {
    record.and_then(|record| record.text(field)).unwrap_or_default().lines()
}

/// The same however the file is laid out, and whatever the order of its keys.
fn digest(fixture: &Fixture) -> String {
    let mut values = Json::from(fixture.values.clone());
    values.sort_all_objects();
    secret::digest(&values.to_string())[..16].to_owned()
}
