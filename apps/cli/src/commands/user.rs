use std::io::{IsTerminal, Write, stdin};
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use synapse_core::{Object, Tx};

use crate::console::Stdout;
use crate::input::read_stdin;
use crate::site::{Operator, generate_password};

#[derive(clap::Subcommand)]
pub(crate) enum User {
    /// Add a user
    Add {
        email: String,
        /// Their name, such as "Ada Lovelace"
        #[arg(long)]
        name: Option<String>,
        /// A role to give them; repeat it for several
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<String>,
        /// Set no password, and invite them as `user invite` does
        #[arg(long, conflicts_with = "password_stdin")]
        invite: bool,
        #[command(flatten)]
        password: Password,
    },
    /// Email a user a link with which they choose a password. Without email, print it
    Invite { email: String },
    /// Let a user who has lost their authenticator app sign in with the password alone
    ResetTwoFactor {
        /// An email address, or Administrator
        user: String,
    },
    /// Set a user's password, which signs their browsers out and disconnects their apps
    SetPassword {
        /// An email address, or Administrator
        user: String,
        #[command(flatten)]
        password: Password,
    },
}

#[derive(clap::Args)]
pub(crate) struct Password {
    /// Read the password from standard input. Otherwise one is generated and shown once
    #[arg(long)]
    password_stdin: bool,
}

impl Password {
    fn obtain(&self) -> Result<String> {
        let password = match self.password_stdin {
            true if stdin().is_terminal() => rpassword::prompt_password("Password: ")?,
            true => read_stdin()?.lines().next().unwrap_or_default().to_owned(),
            false => generate_password(),
        };
        synapse_core::User::check_new_password(&password)?;
        Ok(password)
    }

    fn show_if_generated(&self, password: &str) -> Result<()> {
        if !self.password_stdin {
            writeln!(Stdout, "{password}")?;
        }
        Ok(())
    }
}

impl User {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let operator = Operator::open(folder).await?;
        match self {
            Self::Add { email, name, roles, invite: is_invited, password: source } => {
                let password = (!is_invited).then(|| source.obtain()).transpose()?;
                let (first, last) =
                    name.as_deref().map(|name| name.rsplit_once(' ').unwrap_or((name, ""))).unzip();
                let roles: Vec<_> = roles.iter().map(|role| json!({"role": role})).collect();
                let values: Object = serde_json::from_value(json!({
                    "email": email, "first_name": first, "last_name": last, "roles": roles, "new_password": password,
                }))?;
                let saved = (operator.site)
                    .transact(async |tx| tx.insert(&operator.system, "User", &values).await)
                    .await?;
                eprintln!("Added {}.", saved.name());
                match password {
                    Some(password) => source.show_if_generated(&password),
                    None => invite(&operator, saved.name()).await,
                }
            }
            Self::Invite { email } => invite(&operator, &email).await,
            Self::ResetTwoFactor { user } => {
                let reset = async |tx: &mut Tx| tx.reset_two_factor(&operator.system, &user).await;
                operator.site.transact(reset).await?;
                eprintln!("{user} now signs in with the password alone.");
                Ok(())
            }
            Self::SetPassword { user, password: source } => {
                let password = source.obtain()?;
                operator.set_password(&user, &password).await?;
                eprintln!("Set the password of {user}.");
                source.show_if_generated(&password)
            }
        }
    }
}

async fn invite(Operator { site, system }: &Operator, user: &str) -> Result<()> {
    if site.read().await?.sends_mail().await? {
        site.transact(async |tx| tx.invite(system, user).await).await?;
        eprintln!("Queued an email to {user}. The server sends it.");
        return Ok(());
    }
    let link = site.transact(async |tx| tx.password_link(system, user).await).await?;
    eprintln!(
        "This site sends no email. Give them this link, which works once, for {}:",
        link.lifetime
    );
    Ok(writeln!(Stdout, "{}", link.url)?)
}
