//! Synapse's command line. It parses commands and wires the other crates together.
//!
//! Results go to stdout and messages to stderr. The exit code is 0 for success, 1 for a failure
//! and 2 for a wrong call.

mod client;
mod commands;
mod console;
mod demo;
mod frappe_app;
mod input;
mod output;
mod probe;
mod shutdown;
mod site;
mod starter;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use synapse_core::{LogFormat, SiteOptions};

use self::commands::{
    app, audit, backup, call, check, completions, explain, import, init, migrate, restore, serve,
    token, user,
};
use self::console::describe;

/// Lets AI agents work in a business's records: as real users, within limits, and on the record.
#[derive(Parser)]
#[command(name = "synapse", version)]
struct Arguments {
    /// The site's folder
    #[arg(long, global = true, env = "SYNAPSE_SITE", default_value = "site", value_name = "DIR")]
    site: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create a sample company if the site is missing, and serve it on this machine
    Demo(commands::demo::Demo),
    /// Create a site that is closed to agents
    Init(init::Init),
    /// Serve the site
    Serve(serve::Serve),
    /// Report what is set up and what is missing
    Check(check::Check),
    /// List or call the tools of a site, as an MCP client
    Call(call::Call),
    /// Say what a user and their agents may do, and which rule decides it
    Explain(explain::Explain),
    /// Load documents from JSON, a spreadsheet or a Frappe app, all or nothing
    Import(import::Import),
    /// Write documents as JSON, CSV or XLSX, in a form that import reads back
    Export(commands::export::Export),
    /// Add and invite users, and reset their passwords and second factors
    #[command(subcommand)]
    User(user::User),
    /// Manage API tokens, for agents without a browser
    #[command(subcommand)]
    Token(token::Token),
    /// Write, install and list apps
    #[command(subcommand)]
    App(app::App),
    /// Verify, export or prune the log of calls
    #[command(subcommand)]
    Audit(audit::Audit),
    /// Write the whole site to one file, while it runs
    Backup(backup::Backup),
    /// Make a site from a backup, on any of the three databases
    Restore(restore::Restore),
    /// Bring the site up to this version, and check every table against its DocType
    Migrate,
    /// Print a script that makes a shell complete these commands
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Other commands speak to a person. Options that cannot be read are the command's to report.
    let format = match arguments.command {
        Command::Serve(_) => SiteOptions::load(&arguments.site).unwrap_or_default().log_format,
        _ => LogFormat::Text,
    };
    output::start(format);
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if let Some(wrong_call) = error.downcast_ref::<clap::Error>() {
                wrong_call.exit();
            }
            match format {
                LogFormat::Text => eprintln!("{}", describe(&error)),
                LogFormat::Json => tracing::error!(target: output::SERVER, "{}", describe(&error)),
            }
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(Arguments { site, command }: Arguments) -> anyhow::Result<()> {
    match command {
        Command::Demo(command) => command.run(&site).await,
        Command::Init(command) => command.run(&site).await,
        Command::Serve(command) => command.run(&site).await,
        Command::Check(command) => command.run(&site).await,
        Command::Call(command) => command.run().await,
        Command::Explain(command) => command.run(&site).await,
        Command::Import(command) => command.run(&site).await,
        Command::Export(command) => command.run(&site).await,
        Command::User(command) => command.run(&site).await,
        Command::Token(command) => command.run(&site).await,
        Command::App(command) => command.run(&site).await,
        Command::Audit(command) => command.run(&site).await,
        Command::Backup(command) => command.run(&site).await,
        Command::Restore(command) => command.run(&site).await,
        Command::Migrate => migrate::run(&site).await,
        Command::Completions(command) => command.run(Arguments::command()),
    }
}
