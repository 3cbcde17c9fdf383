//! A PostgreSQL or MariaDB server for one test alone, with its default, durable settings.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::support::Port;

/// Dropping it stops the server and removes its data.
pub(super) struct DatabaseServer {
    folder: TempDir,
    port: Port,
}

impl DatabaseServer {
    pub(super) fn start(kind: &str) -> Self {
        let server = Self { folder: TempDir::new().expect("a folder"), port: Port::reserve() };
        // Under root, the server runs as another user.
        fs::set_permissions(&server.folder, Permissions::from_mode(0o755)).expect("a mode");
        server.run(&["alone", kind, &server.port.address.port().to_string()]);
        server
    }

    /// Runs a command of `tests/databases.sh`, and gives what it prints.
    pub(super) fn run(&self, arguments: &[&str]) -> String {
        let output = self.try_run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).expect("UTF-8 output").trim().to_owned()
    }

    fn try_run(&self, arguments: &[&str]) -> Output {
        let mut script = Command::new("tests/databases.sh");
        script.args(arguments).env("SYNAPSE_TEST_DATABASES", self.folder.path().join("server"));
        script.output().expect("the script starts")
    }
}

impl Drop for DatabaseServer {
    fn drop(&mut self) {
        self.try_run(&["stop"]);
    }
}
