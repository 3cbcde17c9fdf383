//! A site in a temporary folder, and the server process that serves it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use reqwest::{Client, ClientBuilder, RequestBuilder, redirect};
use sea_orm::{ConnectionTrait, Database, DatabaseConnection, Statement};
use serde_json::Value;
use tempfile::TempDir;

use super::port::Port;
use super::sites::{Prepared, empty_database};
use super::{Agent, Browser, world};

/// The password of Administrator and of everyone in the sample world.
pub(crate) const PASSWORD: &str = "a lantern by the quiet harbour 42";

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it kills its server and removes its folder.
pub(crate) struct TestSite {
    /// Where the server listens, which is also the public URL unless a test sets another.
    pub(crate) url: String,
    /// Keeps no cookies and follows no redirects.
    pub(crate) http: Client,
    env: Vec<(String, String)>,
    /// A program that runs the binary in its own place, and its arguments.
    launcher: Vec<String>,
    server: Option<Child>,
    folder: TempDir,
    port: Port,
}

impl TestSite {
    /// A folder and a port, before `init`.
    pub(crate) fn missing() -> Self {
        let port = Port::reserve();
        Self {
            url: format!("http://{}", port.address),
            http: client().build().expect("an HTTP client"),
            env: Vec::new(),
            launcher: Vec::new(),
            server: None,
            folder: TempDir::new().expect("a temporary folder"),
            port,
        }
    }

    /// A site as `init` leaves it: closed, empty and not yet served.
    pub(crate) fn fresh() -> Self {
        let site = Self::missing();
        site.cli(&["init", "--url", &site.url, "--database-url", &empty_database()]);
        site
    }

    /// A second folder and port for the same database, set up as the manual says.
    pub(crate) fn another_node(&self) -> Self {
        let mut node = Self::missing();
        fs::create_dir(node.path("site")).expect("a folder");
        for file in ["site/synapse.toml", "site/site.key"] {
            fs::copy(self.path(file), node.path(file)).expect("a copy");
        }
        node.set_env("SYNAPSE_DATABASE_URL", &self.database_url());
        node.set_env("SYNAPSE_PUBLIC_URL", &node.url.clone());
        node
    }

    pub(crate) fn database_url(&self) -> String {
        let options = fs::read_to_string(self.path("site/synapse.toml")).expect("the options");
        let url = options.lines().find_map(|line| line.strip_prefix("database_url = "));
        match url.expect("a database").trim_matches('"') {
            "sqlite:site.db" => format!("sqlite://{}", self.path("site/site.db").display()),
            url => url.to_owned(),
        }
    }

    /// A running site that holds the sample world, with agents and OAuth switched on.
    pub(crate) async fn open() -> Self {
        const NOWHERE: &str = "http://127.0.0.1:1";
        static OPEN: LazyLock<Prepared> = LazyLock::new(|| {
            Prepared::by(async |folder: &Path, database: &str| {
                let mut site = TestSite::missing();
                site.set_env("SYNAPSE_SITE", folder.to_str().expect("a UTF-8 path"));
                site.cli(&["init", "--url", NOWHERE, "--database-url", database]);
                site.load([world::rentals(), world::open_doors()].concat());
            })
        });
        let mut site = Self::missing();
        OPEN.copy_to(&site.path("site"));
        let file = site.path("site/synapse.toml");
        let options = fs::read_to_string(&file).expect("the options");
        fs::write(file, options.replace(NOWHERE, &site.url)).expect("new options");
        site.start("serve").await;
        site
    }

    /// Sets a variable for every later command and server.
    pub(crate) fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }

    /// Runs every later command and server through a program that becomes it, as `nice` does.
    pub(crate) fn launch_with(&mut self, launcher: &[&str]) {
        self.launcher.extend(launcher.iter().map(ToString::to_string));
    }

    /// No later command or server can allocate more than this. One that tries to aborts.
    pub(crate) fn cap_memory(&mut self, mebibytes: u64) {
        self.launch_with(&["prlimit", &format!("--data={}", mebibytes << 20)]);
    }

    /// A path in the temporary folder. The site itself is at `site`.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `serve` or `demo`, in place of any running server, and waits until it is ready.
    pub(crate) async fn start(&mut self, command: &str) {
        self.kill();
        let output = File::options().create(true).append(true).open(self.path("server.log"));
        let output = output.expect("a file for the server's output");
        let server = self
            .command(&[command, "--listen", &self.port.address.to_string()])
            .stdout(output.try_clone().expect("a second handle"))
            .stderr(output)
            .spawn();
        self.server = Some(server.expect("the binary starts"));

        let deadline = Instant::now() + PATIENCE;
        while !self.get("/healthz").send().await.is_ok_and(|reply| reply.status() == 200) {
            let exited = self.server.as_mut().and_then(|server| server.try_wait().ok()?);
            assert!(exited.is_none() && Instant::now() < deadline, "the server did not start");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Ends the server without warning, as a crash would.
    pub(crate) fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            // Both fail only for a process that has already gone.
            let _ = server.kill();
            let _ = server.wait();
        }
    }

    /// Sends the server a signal, such as `TERM`.
    pub(crate) fn signal(&self, name: &str) {
        let server = self.server.as_ref().expect("a running server");
        let kill =
            Command::new("sh").args(["-c", &format!("kill -{name} {}", server.id())]).status();
        assert!(kill.expect("a shell").success());
    }

    /// Waits for the server to end by itself, and gives its exit code.
    pub(crate) async fn exit_code(&mut self) -> Option<i32> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let server = self.server.as_mut().expect("a server");
            if let Some(status) = server.try_wait().expect("its status") {
                return status.code();
            }
            assert!(Instant::now() < deadline, "the server did not stop");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// All that the servers of this site have printed.
    pub(crate) fn server_output(&self) -> String {
        fs::read_to_string(self.path("server.log")).unwrap_or_default()
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub(crate) fn cli(&self, arguments: &[&str]) -> String {
        stdout_of(self.try_cli(arguments))
    }

    pub(crate) fn try_cli(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().expect("the binary starts")
    }

    /// Imports a document or an array of them, which must succeed.
    #[track_caller]
    pub(crate) fn load(&self, documents: impl Into<Value>) {
        stdout_of(self.try_load(documents));
    }

    pub(crate) fn try_load(&self, documents: impl Into<Value>) -> Output {
        let fixture = self.path("fixture.json");
        fs::write(&fixture, documents.into().to_string()).expect("a fixture file");
        self.try_cli(&["import", fixture.to_str().expect("a UTF-8 path")])
    }

    /// The rows of Synapse Log, oldest first.
    pub(crate) fn log(&self) -> Vec<Value> {
        let export = self.cli(&["audit", "export"]);
        export.lines().map(|line| serde_json::from_str(line).expect("JSON Lines")).collect()
    }

    /// An agent with a new API token of `user`.
    pub(crate) fn agent(&self, user: &str) -> Agent {
        self.agent_with(user, &[])
    }

    /// As [`Self::agent`], with more flags for `token create`.
    pub(crate) fn agent_with(&self, user: &str, flags: &[&str]) -> Agent {
        let token = self.cli(&[&["token", "create", "--user", user], flags].concat());
        Agent::new(self, token.trim())
    }

    /// A browser with no cookies yet.
    pub(crate) fn browser(&self) -> Browser {
        Browser::new(client().cookie_store(true).build().expect("an HTTP client"), &self.url)
    }

    /// A browser in which `user` has signed in.
    pub(crate) async fn browser_of(&self, user: &str) -> Browser {
        let browser = self.browser();
        browser.sign_in(user).await;
        browser
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.url))
    }

    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url))
    }

    /// A connection behind the server's back, for what no command can do, such as ageing rows.
    pub(crate) async fn database(&self) -> DatabaseConnection {
        Database::connect(self.database_url().replace("mariadb://", "mysql://"))
            .await
            .expect("the site's database")
    }

    /// Runs one statement on [`Self::database`], and returns how many rows it changed.
    pub(crate) async fn execute(&self, sql: &str) -> u64 {
        self.database().await.execute_unprepared(sql).await.expect(sql).rows_affected()
    }

    /// Counts the rows of `from`: a table, and any `WHERE` after it.
    pub(crate) async fn count(&self, from: &str) -> i64 {
        let database = self.database().await;
        let sql = format!("SELECT COUNT(*) FROM {from}");
        let query = Statement::from_string(database.get_database_backend(), &sql);
        let row = database.query_one_raw(query).await.expect(&sql).expect("one row");
        row.try_get_by_index(0).expect("a count")
    }

    /// The binary, set up for this site, for a test that needs its input or environment.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self.launcher.iter().map(PathBuf::from).chain([binary()]);
        let mut command = Command::new(words.next().expect("a program"));
        command.args(words);
        // The developer's own settings could point a test at a real database.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("SYNAPSE_") {
                command.env_remove(name);
            }
        }
        command
            .args(arguments)
            .env("SYNAPSE_SITE", self.path("site"))
            .env("SYNAPSE_ADMIN_PASSWORD", PASSWORD)
            // Requests that race must all get their turn, however slow the machine.
            .env("SYNAPSE_WRITE_WAIT_SECONDS", PATIENCE.as_secs().to_string())
            .env("SYNAPSE_SCRIPT_SECONDS", PATIENCE.as_secs().to_string())
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null());
        command
    }
}

impl Drop for TestSite {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- the server's output ---\n{}", self.server_output());
        }
    }
}

/// The server of this build, or the one that `SYNAPSE_BIN` names.
pub(crate) fn binary() -> PathBuf {
    std::env::var_os("SYNAPSE_BIN").unwrap_or(env!("CARGO_BIN_EXE_synapse").into()).into()
}

/// It speaks plain HTTP, so it need not load the system's certificates.
fn client() -> ClientBuilder {
    #[expect(deprecated, reason = "reqwest needs a provider even for plain HTTP")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder().tls_certs_only([]).no_proxy();
    client.redirect(redirect::Policy::none()).timeout(PATIENCE)
}

#[track_caller]
fn stdout_of(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("UTF-8 output")
}
