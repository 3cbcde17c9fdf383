//! Sites that released versions made, which this one must open whole.
//!
//! Each `format-N.tar.gz` holds a site's folder, its backup, and the [`Facts`] about both. Their
//! keys and passwords were made for this test and open nothing else.

mod check;
mod make;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use totp_rs::{Builder, Secret};

use crate::support::{Agent, TestSite, new_database};

const BACKUP: &str = "site.backup";
const FACTS: &str = "facts.json";

/// What a kept site held when it was made. A field that is added later needs a default.
#[derive(Deserialize, Serialize)]
struct Facts {
    /// As `export` wrote them.
    documents: Vec<Value>,
    /// As `audit export` wrote it.
    log: Vec<Value>,
    log_head: String,
    password: String,
    /// The manager's.
    api_token: String,
    /// The clerk's, in Base32.
    two_factor_key: String,
    recovery_code: String,
    /// The form that refreshes the manager's OAuth token.
    refresh: Value,
    /// Calls that only read, each as a tool, its arguments and its answer.
    reads: Vec<(String, Value, Value)>,
    /// The arguments of a `create_doc` with an idempotency key.
    keyed_call: Value,
    keyed_call_id: String,
    /// The call that raised the deposit of `R-2` from 120.
    undoable_call_id: String,
    /// It would submit `R-3`.
    change_request: String,
    /// What is left of the manager's Daily Limit, to which `R-1` was charged.
    daily_left: Value,
}

/// Cargo runs tests in the repository's root.
fn folder() -> PathBuf {
    std::path::absolute("tests/blackbox/kept_sites").unwrap()
}

/// Where a site of this one's format is kept.
async fn archive_for(site: &TestSite) -> PathBuf {
    let mut format = 1;
    while site.count(&format!("synapse_site WHERE format_version > {format}")).await > 0 {
        format += 1;
    }
    folder().join(format!("format-{format}.tar.gz"))
}

fn tar(site: &TestSite, action: &str, archive: &Path, rest: &[&str]) {
    let mut tar = Command::new("tar");
    assert!(
        tar.current_dir(site.path(""))
            .arg(action)
            .arg(archive)
            .args(rest)
            .status()
            .unwrap()
            .success()
    );
}

fn export(site: &TestSite, doctypes: &[&str]) -> Vec<Value> {
    serde_json::from_str(&site.cli(&[&["export"], doctypes].concat())).unwrap()
}

async fn daily_left(agent: &Agent) -> Value {
    agent.ok("whoami", json!({})).await["limits"]["daily"][0]["left"].take()
}

/// What an authenticator app with this key shows now.
fn present_code(key: &str) -> String {
    let app = Builder::new().with_secret(Secret::try_from_base32(key).unwrap()).build().unwrap();
    app.generate(chrono::Utc::now().timestamp().unsigned_abs()).to_string()
}

/// Checks each kept site, once `open` has made a site of its files.
async fn check_each(open: impl Fn(&TestSite)) {
    let files = fs::read_dir(folder()).unwrap().map(|file| file.unwrap().path());
    let archives: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|it| it == "gz")).collect();
    assert!(!archives.is_empty());
    for archive in &archives {
        println!("{}", archive.display());
        let mut site = TestSite::missing();
        tar(&site, "-xzf", archive, &["--no-same-owner", "--touch"]);
        let url = site.url.clone();
        site.set_env("SYNAPSE_PUBLIC_URL", &url);
        site.set_env("SYNAPSE_OUTBOUND_HOSTS", &url);
        open(&site);
        let facts = serde_json::from_slice(&fs::read(site.path(FACTS)).unwrap()).unwrap();
        check::whole(&mut site, &facts).await;
        assert!(archives.contains(&archive_for(&site).await), "no site of this format is kept yet");
    }
}

#[tokio::test]
async fn the_folder_of_a_kept_site_opens_whole() {
    // It is on SQLite whichever database the tests run on, so once is enough.
    if std::env::var_os("NEW_DATABASE").is_none() {
        check_each(|_| {}).await;
    }
}

#[tokio::test]
async fn the_backup_of_a_kept_site_restores_whole() {
    check_each(|site| {
        fs::remove_dir_all(site.path("site")).unwrap();
        let (backup, database) =
            (site.path(BACKUP), new_database().unwrap_or("sqlite:site.db".into()));
        site.cli(&[
            "restore",
            backup.to_str().unwrap(),
            "--url",
            &site.url,
            "--database-url",
            &database,
        ]);
    })
    .await;
}

#[tokio::test]
async fn keep_a_site_on_request() {
    if std::env::var_os("KEEP_SITE").is_some() {
        make::keep().await;
    }
}
