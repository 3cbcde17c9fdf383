use std::io::Write;
use std::path::Path;

use anyhow::Result;
use synapse_mcp::{ApiToken, TokenRequest};

use crate::console::Stdout;
use crate::site::Operator;

#[derive(clap::Subcommand)]
pub(crate) enum Token {
    /// Print a new token, as key:secret. It cannot be shown again
    Create {
        /// The user that the agent will act as
        #[arg(long, value_name = "EMAIL")]
        user: String,
        /// Allow only tools that read
        #[arg(long)]
        read_only: bool,
        /// End the token after this many days
        #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u16).range(1..))]
        expires: Option<u16>,
        /// Keep only this profile's grants
        #[arg(long, value_name = "NAME")]
        profile: Option<String>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token at once
    Revoke {
        /// Its key, as `token list` and the log show it
        key: String,
    },
}

impl Token {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let agents = Operator::open(folder).await?.agents();
        match self {
            Self::Create { user, read_only, expires, profile } => {
                let token = agents
                    .create_token(TokenRequest {
                        user,
                        read_only,
                        profile,
                        expires_in_days: expires,
                        label: None,
                    })
                    .await?;
                writeln!(Stdout, "{token}")?;
            }
            Self::List => print(&agents.tokens().await?)?,
            Self::Revoke { key } => {
                agents.revoke_token(&key).await?;
                eprintln!("Revoked.");
            }
        }
        Ok(())
    }
}

fn print(tokens: &[ApiToken]) -> Result<()> {
    let width = tokens.iter().map(|token| token.user.chars().count()).max().unwrap_or(0).max(4);
    let line = |[key, user, scope, created, expires, profile]: [&str; 6]| {
        writeln!(
            Stdout,
            "{key:<16}  {user:<width$}  {scope:<10}  {created:<10}  {expires:<10}  {profile}"
        )
    };
    line(["KEY", "USER", "SCOPE", "CREATED", "EXPIRES", "PROFILE"])?;
    for token in tokens {
        let scope = if token.read_only { "read" } else { "read+write" };
        let expires = token.expires_at.map_or("never".into(), |at| at.date_naive().to_string());
        let created = token.created_at.date_naive().to_string();
        line([
            &token.key,
            &token.user,
            scope,
            &created,
            &expires,
            token.profile.as_deref().unwrap_or("all"),
        ])?;
    }
    Ok(())
}
