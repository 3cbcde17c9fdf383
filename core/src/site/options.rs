//! `synapse.toml`, and the variables that override it.

use std::fmt::Display;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::{Host, Origin, Position, Url};

use super::folder::{OPTIONS_FILE, file_error};
use crate::{Capability, Error, Result};

#[derive(Clone, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SiteOptions {
    #[serde(skip)]
    pub folder: PathBuf,
    /// A relative SQLite path starts from the site's folder.
    pub database_url: String,
    /// To a database server, from one process. Half of them read and half write.
    pub max_connections: u32,
    /// Until one is set, the listen address serves as the public URL.
    pub public_url: Option<String>,
    pub listen: SocketAddr,
    /// Where Prometheus may read `/metrics`. Without it, nowhere.
    pub metrics_listen: Option<SocketAddr>,
    pub log_format: LogFormat,
    /// How long requests under way may take to finish once a server is told to stop.
    pub shutdown_seconds: u16,
    /// Values of the `Host` header that are answered besides the public URL's.
    pub host_aliases: Vec<String>,
    /// The proxies whose `X-Forwarded-For` is believed.
    #[serde(deserialize_with = "networks")]
    pub trusted_proxies: Vec<IpNet>,
    /// Where HTTP tools and webhooks may send requests: `host`, `host:port` or `http://host:port`.
    pub outbound_hosts: Vec<String>,
    /// How many requests one process has under way before it answers 503.
    pub max_requests: NonZeroU16,
    pub max_body_bytes: usize,
    /// The largest file that can be attached to a document.
    pub max_file_bytes: usize,
    /// No script has a capability that is not among these.
    pub script_capabilities: Vec<Capability>,
    pub script_seconds: u32,
    pub script_job_seconds: u32,
    pub script_operations: u64,
    pub script_memory_bytes: usize,
    /// How many scripts that only read may run at once.
    pub script_threads: NonZeroU16,
    /// The login to a database server under which an agent's SQL runs. It should only read.
    pub mcp_ro_db_user: Option<String>,
    pub mcp_ro_db_password: Option<String>,
    /// Tables that no agent's SQL may read, each as `tab<DocType>`.
    pub mcp_sql_blocked_tables: Vec<String>,
    /// How long an agent's SQL may run.
    pub mcp_sql_timeout_ms: u32,
    /// How long a write waits for its turn before it fails as busy.
    #[serde(rename = "write_wait_seconds", with = "seconds")]
    pub write_wait: Duration,
}

/// How a process writes its own log.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl Default for SiteOptions {
    fn default() -> Self {
        Self {
            folder: PathBuf::new(),
            database_url: "sqlite:site.db".into(),
            max_connections: 20,
            public_url: None,
            listen: (Ipv4Addr::LOCALHOST, 8000).into(),
            metrics_listen: None,
            log_format: LogFormat::Text,
            shutdown_seconds: 20,
            host_aliases: Vec::new(),
            trusted_proxies: Vec::new(),
            outbound_hosts: Vec::new(),
            max_requests: const { NonZeroU16::new(1024).unwrap() },
            max_body_bytes: 8 << 20,
            max_file_bytes: 25 << 20,
            script_capabilities: vec![Capability::Read, Capability::Write, Capability::Tools],
            script_seconds: 5,
            script_job_seconds: 60,
            script_operations: 50_000_000,
            script_memory_bytes: 64 << 20,
            script_threads: const { NonZeroU16::new(4).unwrap() },
            mcp_ro_db_user: None,
            mcp_ro_db_password: None,
            mcp_sql_blocked_tables: Vec::new(),
            mcp_sql_timeout_ms: 15_000,
            write_wait: Duration::from_secs(5),
        }
    }
}

impl SiteOptions {
    /// Reads the folder's `synapse.toml` if it has one, then the `SYNAPSE_*` variables.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(OPTIONS_FILE);
        match fs::read(&path) {
            Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
                (text, _, false) => Self::parse(&text, folder),
                _ => Err(file_error(&path, "this is not UTF-8 text. Save it as UTF-8.")),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => Self::parse("", folder),
            Err(error) => Err(file_error(&path, error)),
        }
    }

    pub(super) fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut options: Self =
            toml::from_str(text).map_err(|error| file_error(&folder.join(OPTIONS_FILE), error))?;
        options.folder = folder.to_owned();
        let list = |text: &str| {
            text.split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .map(String::from)
                .collect::<Vec<_>>()
        };
        set_from("SYNAPSE_DATABASE_URL", &mut options.database_url, str::parse)?;
        set_from("SYNAPSE_MAX_CONNECTIONS", &mut options.max_connections, str::parse)?;
        set_from("SYNAPSE_PUBLIC_URL", &mut options.public_url, |text| text.parse().map(Some))?;
        set_from("SYNAPSE_LISTEN", &mut options.listen, str::parse)?;
        set_from("SYNAPSE_METRICS_LISTEN", &mut options.metrics_listen, |text| {
            text.parse().map(Some)
        })?;
        set_from("SYNAPSE_LOG_FORMAT", &mut options.log_format, |text| {
            serde_json::from_value(text.into())
        })?;
        set_from("SYNAPSE_SHUTDOWN_SECONDS", &mut options.shutdown_seconds, str::parse)?;
        set_from("SYNAPSE_WRITE_WAIT_SECONDS", &mut options.write_wait, |text| {
            text.parse().map(|seconds: NonZeroU16| Duration::from_secs(seconds.get().into()))
        })?;
        set_from("SYNAPSE_MAX_REQUESTS", &mut options.max_requests, str::parse)?;
        set_from("SYNAPSE_MAX_BODY_BYTES", &mut options.max_body_bytes, str::parse)?;
        set_from("SYNAPSE_MAX_FILE_BYTES", &mut options.max_file_bytes, str::parse)?;
        set_from("SYNAPSE_SCRIPT_CAPABILITIES", &mut options.script_capabilities, |text| {
            list(text).iter().map(|item| Capability::named(item)).collect()
        })?;
        set_from("SYNAPSE_SCRIPT_SECONDS", &mut options.script_seconds, str::parse)?;
        set_from("SYNAPSE_SCRIPT_JOB_SECONDS", &mut options.script_job_seconds, str::parse)?;
        set_from("SYNAPSE_SCRIPT_OPERATIONS", &mut options.script_operations, str::parse)?;
        set_from("SYNAPSE_SCRIPT_MEMORY_BYTES", &mut options.script_memory_bytes, str::parse)?;
        set_from("SYNAPSE_SCRIPT_THREADS", &mut options.script_threads, str::parse)?;
        set_from("SYNAPSE_MCP_RO_DB_USER", &mut options.mcp_ro_db_user, |text| {
            text.parse().map(Some)
        })?;
        set_from("SYNAPSE_MCP_RO_DB_PASSWORD", &mut options.mcp_ro_db_password, |text| {
            text.parse().map(Some)
        })?;
        set_from("SYNAPSE_MCP_SQL_BLOCKED_TABLES", &mut options.mcp_sql_blocked_tables, |text| {
            Ok::<_, Error>(list(text))
        })?;
        set_from("SYNAPSE_MCP_SQL_TIMEOUT_MS", &mut options.mcp_sql_timeout_ms, str::parse)?;
        set_from("SYNAPSE_HOST_ALIASES", &mut options.host_aliases, |text| {
            Ok::<_, Error>(list(text))
        })?;
        set_from("SYNAPSE_TRUSTED_PROXIES", &mut options.trusted_proxies, |text| {
            list(text).iter().map(|item| network(item)).collect()
        })?;
        set_from("SYNAPSE_OUTBOUND_HOSTS", &mut options.outbound_hosts, |text| {
            Ok::<_, Error>(list(text))
        })?;
        options.outbound_origins()?;
        Ok(options)
    }

    /// Each of `outbound_hosts`, which stands for HTTPS unless it says otherwise.
    pub fn outbound_origins(&self) -> Result<Vec<Origin>> {
        let origin = |entry: &String| {
            let scheme = if entry.contains("://") { "" } else { "https://" };
            let url = Url::parse(&format!("{scheme}{entry}")).ok().filter(|url| {
                ["http", "https"].contains(&url.scheme())
                    && url.as_str().trim_end_matches('/') == url.origin().ascii_serialization()
                    && !entry.contains('*')
            });
            url.map(|url| url.origin()).ok_or_else(|| {
                Error::input(format!(
                    "outbound_hosts: {entry:?} is not one host, written as api.example.com, api.example.com:8443 or http://10.0.0.5:8080."
                ))
            })
        };
        self.outbound_hosts.iter().map(origin).collect()
    }

    /// The options as text, without the database and its logins, which have passwords.
    pub(super) fn portable(&self) -> Result<String> {
        let options = Self {
            database_url: Self::default().database_url,
            mcp_ro_db_user: None,
            mcp_ro_db_password: None,
            ..self.clone()
        };
        toml::to_string(&options).map_err(Error::internal)
    }

    /// Names the database for a message.
    pub fn database_without_password(&self) -> String {
        match (self.sqlite_file(), Url::parse(&self.database_url)) {
            (Some(file), _) => file.display().to_string(),
            (None, Ok(url)) if url.has_host() => {
                format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
            }
            (None, _) => "that was given".into(),
        }
    }

    pub(super) fn base_url(&self) -> Result<String> {
        let Some(text) = &self.public_url else {
            let everywhere = self.listen.ip().is_unspecified();
            let address = if everywhere {
                (Ipv4Addr::LOCALHOST, self.listen.port()).into()
            } else {
                self.listen
            };
            return Ok(format!("http://{address}"));
        };
        let fault = |cause: &dyn Display| {
            Error::input(format!("The public URL {text:?} cannot be used: {cause}."))
        };
        let url = Url::parse(text).map_err(|error| fault(&error))?;
        let is_loopback = match url.host() {
            Some(Host::Domain(domain)) => domain == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback) {
            return Err(fault(&"it must start with https://, or with http:// on loopback"));
        }
        let origin = url.origin().ascii_serialization();
        if url.as_str().trim_end_matches('/') != origin {
            return Err(fault(&"it may have only a scheme, a host and a port"));
        }
        Ok(origin)
    }
}

fn set_from<T, E: Display>(
    variable: &str,
    target: &mut T,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<()> {
    if let Some(text) = env::var(variable).ok().filter(|text| !text.is_empty()) {
        *target = parse(&text).map_err(|error| Error::input(format!("{variable}: {error}")))?;
    }
    Ok(())
}

/// A network, or a single address.
fn network(text: &str) -> Result<IpNet, String> {
    (IpNet::from_str(text).or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from)))
        .map_err(|_| format!("{text:?} is neither an address nor a network such as 10.0.0.0/8"))
}

fn networks<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<IpNet>, D::Error> {
    let texts = Vec::<String>::deserialize(deserializer)?;
    texts.iter().map(|text| network(text).map_err(serde::de::Error::custom)).collect()
}

mod seconds {
    use std::num::NonZeroU16;
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(wait: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(wait.as_secs().max(1))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        NonZeroU16::deserialize(from).map(|seconds| Duration::from_secs(seconds.get().into()))
    }
}
