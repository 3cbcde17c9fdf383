use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use synapse_core::FolderApp;

use crate::console::{self, Stdout};
use crate::input::{files_in, read_text};
use crate::site::Operator;
use crate::starter;

/// Where an app keeps its files. Whatever else is in its folder, such as tests, is passed over.
const PARTS: [(&str, &str); 3] = [("doctypes", "json"), ("fixtures", "json"), ("scripts", "rhai")];

#[derive(clap::Subcommand)]
pub(crate) enum App {
    /// Write a small working app into a new folder, to start from
    New {
        /// The folder to create. Its last part names the app
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Install a built-in app such as erp, or install or upgrade the app in a folder
    Install {
        /// Write ./erp for a folder that has the name of a built-in app
        #[arg(value_name = "NAME|DIR")]
        app: PathBuf,
    },
    /// List the built-in apps and those installed from folders
    List,
}

impl App {
    pub(crate) async fn run(self, site: &Path) -> Result<()> {
        match self {
            Self::New { folder } => {
                starter::write(&folder)?;
                eprintln!(
                    "Wrote an app. Install it with: synapse app install {}",
                    folder.display()
                );
                Ok(())
            }
            Self::Install { app } => install(&Operator::open(site).await?, &app).await,
            Self::List => list(&Operator::open(site).await?).await,
        }
    }
}

async fn install(operator: &Operator, app: &Path) -> Result<()> {
    let (Operator { site, system }, name) = (operator, app.to_string_lossy());
    let is_built_in = site.apps().await?.iter().any(|(known, _)| known.eq_ignore_ascii_case(&name));
    if !is_built_in && (app.exists() || app.components().count() > 1) {
        return install_folder(operator, app).await;
    }
    site.install(system, &name).await?;
    eprintln!("{name} is installed.");
    Ok(())
}

async fn install_folder(Operator { site, system }: &Operator, folder: &Path) -> Result<()> {
    let app = FolderApp::read(&read_files(folder)?)?;
    for (script, capabilities) in app.capabilities() {
        let asked =
            if capabilities.is_empty() { "nothing".into() } else { capabilities.join(", ") };
        writeln!(Stdout, "{script} asks for {asked}.")?;
    }
    if app.capabilities().any(|(_, capabilities)| !capabilities.is_empty()) {
        writeln!(Stdout, "Reading a DocType includes the documents that its Links point to.")?;
    }
    let done = site.install_folder(system, &app).await;
    let done = done.map_err(|error| console::nothing_was("installed", error.into()))?;
    console::warn(&done.warnings);
    for script in &done.removed_scripts {
        writeln!(Stdout, "Removed {script}, which the app no longer has.")?;
    }
    let earlier = done.earlier_version.map(|it| format!(" over {it}")).unwrap_or_default();
    let (name, version, fixtures) = (app.name(), app.version(), done.fixtures);
    Ok(writeln!(Stdout, "Installed {name} {version}{earlier}. Fixtures loaded: {fixtures}.")?)
}

/// The text of each file, by its path in the folder.
fn read_files(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut paths = vec![folder.join(FolderApp::MANIFEST)];
    ensure!(
        paths[0].is_file(),
        "{} is not an app's folder, which has the file {}. `synapse app new` writes one.",
        folder.display(),
        FolderApp::MANIFEST
    );
    for (part, extension) in PARTS {
        let part = folder.join(part);
        if part.exists() {
            paths.extend(files_in(&part, &[extension])?);
        }
    }
    let read = |path: &PathBuf| {
        let parts: Vec<_> =
            path.strip_prefix(folder)?.iter().map(|it| it.to_string_lossy()).collect();
        Ok((parts.join("/"), read_text(path)?))
    };
    paths.iter().map(read).collect()
}

async fn list(Operator { site, .. }: &Operator) -> Result<()> {
    for (name, is_installed) in site.apps().await? {
        writeln!(Stdout, "{name}\t{}", if is_installed { "installed" } else { "available" })?;
    }
    for app in site.folder_apps().await? {
        writeln!(Stdout, "{}\tinstalled\t{}", app.name, app.version)?;
    }
    Ok(())
}
