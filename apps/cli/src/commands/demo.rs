use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use synapse_core::{Fixture, SiteOptions};

use super::{init, serve};
use crate::console::Stdout;
use crate::demo::{USERS, documents};
use crate::site::{Operator, generate_password};

/// Marks a site as a demo, and lets each start show its passwords again.
const LOGINS_FILE: &str = "demo-logins.json";

const ADMINISTRATOR: (&str, &str) = ("Administrator", "the desk's Activity, profiles and settings");

/// Passwords by user.
type Logins = BTreeMap<String, String>;

#[derive(clap::Args)]
pub(crate) struct Demo {
    /// A loopback address and port to listen on [default: 127.0.0.1:8000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

impl Demo {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let mut options = SiteOptions::load(folder)?;
        let address = self.listen.unwrap_or(options.listen);
        ensure!(
            address.ip().is_loopback(),
            "The demo is served on loopback only. To serve a site on {address}, use `synapse serve`."
        );
        let admin_password = init::given_password()?;
        let listeners = serve::bind(&mut options, Some(address))?;

        let logins_file = folder.join(LOGINS_FILE);
        let operator = if options.site_exists() {
            ensure!(
                logins_file.exists(),
                "The site in {} is not a demo. Serve it with `synapse serve`, or give the demo another folder with --site.",
                folder.display()
            );
            Operator::open_with(options).await?
        } else {
            let operator = Operator::create(options).await?;
            let users = USERS.iter().map(|(user, _)| *user).chain([ADMINISTRATOR.0]);
            let mut logins: Logins =
                users.map(|user| (user.to_owned(), generate_password())).collect();
            // One that the operator chose is not written down.
            if let Some(password) = admin_password {
                logins.remove(ADMINISTRATOR.0);
                operator.set_password(ADMINISTRATOR.0, &password).await?;
            }
            fs::write(&logins_file, serde_json::to_string_pretty(&logins)?)?;
            operator
        };
        let logins = serde_json::from_slice(&fs::read(&logins_file)?).context(LOGINS_FILE)?;
        populate(&operator, &logins).await?;
        welcome(&operator, &logins)?;
        serve::serve(operator, listeners).await
    }
}

/// All or nothing, so a first run that was interrupted is simply done again.
async fn populate(Operator { site, system }: &Operator, logins: &Logins) -> Result<()> {
    let today = {
        let tx = site.read().await?;
        if tx.user(USERS[0].0).await?.is_some() {
            return Ok(());
        }
        tx.today()
    };
    eprintln!("Creating a sample company with a year in its books…");
    site.install(system, "erp").await?;
    let passwords = logins
        .iter()
        .map(|(user, password)| json!({"doctype": "User", "name": user, "new_password": password}));
    let fixtures =
        Fixture::read("the demo", documents(today).into_iter().chain(passwords).collect())?;
    site.transact(async |tx| tx.import(system, &fixtures).await).await?;
    Ok(site.analyze().await?)
}

fn welcome(operator: &Operator, logins: &Logins) -> Result<()> {
    let (url, endpoint) = (operator.site.public_url(), serve::endpoint(operator));
    writeln!(
        Stdout,
        "
The Synapse demo is at {url}

Connect an MCP client to {endpoint}, for example:

  claude mcp add --transport http synapse {endpoint}

When it opens your browser, sign in as one of:
"
    )?;
    for (user, may) in USERS.into_iter().chain([ADMINISTRATOR]) {
        let password = logins.get(user).map_or("(as you set it)", String::as_str);
        writeln!(Stdout, "  {user:<24}{password}\n  {:<24}{may}", "")?;
    }
    Ok(writeln!(
        Stdout,
        "
Then ask the agent why margins fell last quarter, or to book an invoice.
`synapse audit export` shows each call. Ctrl+C stops the server."
    )?)
}
