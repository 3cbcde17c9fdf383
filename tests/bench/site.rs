//! A site, driven through the command line.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serializer;
use serde_json::Value;

use crate::client::Client;
use crate::database::Database;
use crate::options::variable;
use crate::process::{Cost, Server, cost_of, free_address, output_of};

pub(crate) struct Site {
    folder: PathBuf,
    /// That of its public URL, and of its first node.
    address: SocketAddr,
}

impl Site {
    pub(crate) fn init(folder: &Path, database: &Database) -> Self {
        fs::create_dir_all(folder).expect("a folder for the site");
        let site = Self::at(folder);
        let mut init = site.command(&["init"]);
        if let Some(url) = database.source.new_url().expect("a new database") {
            init.args(["--database-url", &url]);
        }
        output_of(&mut init);
        site
    }

    pub(crate) fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), address: free_address() }
    }

    pub(crate) fn import(&self, documents: impl IntoIterator<Item = Value>) -> Cost {
        let path = self.folder.join("documents.json");
        let mut file = BufWriter::new(File::create(&path).expect("a fixture file"));
        serde_json::Serializer::new(&mut file).collect_seq(documents).expect("room for fixtures");
        file.flush().expect("room for fixtures");
        cost_of(self.command(&["import"]).arg(path))
    }

    pub(crate) fn import_sheet(&self, doctype: &str, file: &Path) -> Cost {
        cost_of(self.command(&["import", "--doctype", doctype]).arg(file))
    }

    pub(crate) fn export(&self, doctype: &str, format: &str) -> (PathBuf, Cost) {
        let file = self.folder.join("export").with_extension(format);
        let cost = cost_of(self.command(&["export", doctype, "--output"]).arg(&file));
        (file, cost)
    }

    pub(crate) fn token(&self, user: &str) -> String {
        output_of(&mut self.command(&["token", "create", "--user", user])).trim().to_owned()
    }

    /// For the server that [`Self::serve`] starts.
    pub(crate) fn client(&self, user: &str) -> Client {
        Client::new(vec![self.address], &self.token(user))
    }

    pub(crate) async fn serve(&self) -> Server {
        self.serve_at(self.address).await
    }

    /// Nodes on ports of their own, which all answer to the address of the first.
    pub(crate) async fn serve_nodes(&self, count: usize) -> Vec<Server> {
        let site = Self::at(&self.folder);
        let mut nodes = vec![site.serve().await];
        while nodes.len() < count {
            nodes.push(site.serve_at(free_address()).await);
        }
        nodes
    }

    async fn serve_at(&self, address: SocketAddr) -> Server {
        let mut command = self.command(&["serve", "--listen", &address.to_string()]);
        // The daily check is right to find that the rows which fill the log are forged.
        command.env("SYNAPSE_LOG", "synapse::server=warn,synapse_mcp::log::chain::verify=off");
        Server::start(&mut command, address).await
    }

    /// For connections that go past the binary.
    pub(crate) fn database_url(&self) -> String {
        let options = fs::read_to_string(self.folder.join("site/synapse.toml"));
        let options: toml::Table = options.expect("the site's options").parse().expect("TOML");
        let url = options["database_url"].as_str().expect("a database");
        match url.strip_prefix("sqlite:") {
            Some(file) => format!("sqlite://{}", self.folder.join("site").join(file).display()),
            None => url.to_owned(),
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let binary = variable::<PathBuf>("SYNAPSE_BIN");
        let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_synapse").into()));
        // The developer's own settings could point the run at a real database.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("SYNAPSE_") {
                command.env_remove(name);
            }
        }
        command.env("SYNAPSE_SITE", self.folder.join("site")).env("SYNAPSE_PUBLIC_URL", self.url());
        command.args(arguments).stdin(Stdio::null());
        command
    }
}
