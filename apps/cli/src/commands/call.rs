use std::env::{self, VarError};
use std::io::Write;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde_json::value::RawValue;
use synapse_core::Json;

use crate::client::{self, Access, Credential, Endpoint, Remote, terminal};
use crate::console::Stdout;
use crate::input::{STDIN, read_stdin};

const TOKEN_VARIABLE: &str = "SYNAPSE_TOKEN";

#[derive(clap::Args)]
#[command(after_help = "\
Signs in through the browser, or the program that BROWSER names, and stays signed in. With an API \
token in SYNAPSE_TOKEN it uses that instead. Exits with 1 if the tool fails.")]
pub(crate) struct Call {
    /// The site's MCP endpoint, such as https://erp.example.com/mcp
    #[arg(long, value_name = "ENDPOINT")]
    url: Endpoint,
    /// The tool to call. Without one, the tools are listed
    #[arg(value_parser = tool_name)]
    tool: Option<String>,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", value_parser = Arguments::parse)]
    arguments: Option<Arguments>,
    /// List the tools as JSON, with their descriptions and schemas
    #[arg(long)]
    json: bool,
    /// Use a sign-in that can only read
    #[arg(long)]
    read_only: bool,
    /// Revoke this endpoint's sign-ins, and forget them
    #[arg(long, conflicts_with_all = ["tool", "json", "read_only"])]
    sign_out: bool,
}

#[derive(Clone)]
enum Arguments {
    Given(Box<RawValue>),
    OnStdin,
}

impl Call {
    pub(crate) async fn run(self) -> Result<()> {
        let remote = Remote::new(self.url.clone())?;
        if self.sign_out {
            let was_signed_in = client::sign_out(&remote).await.map_err(printable)?;
            eprintln!("{}", if was_signed_in { "Signed out." } else { "You were not signed in." });
            return Ok(());
        }
        let credential = self.credential()?;
        let Some(tool) = &self.tool else {
            let list = client::list_tools(&remote, &credential).await.map_err(printable)?;
            return print_tools(&list["tools"], self.json);
        };
        let arguments = match self.arguments {
            Some(Arguments::Given(arguments)) => arguments,
            Some(Arguments::OnStdin) => object(&read_stdin()?).context(STDIN)?,
            None => object("{}")?,
        };
        let result = client::call_tool(&remote, &credential, tool, &arguments).await;
        print_result(&result.map_err(printable)?)
    }

    fn credential(&self) -> Result<Credential> {
        let token = match env::var(TOKEN_VARIABLE) {
            Err(VarError::NotPresent) => String::new(),
            token => token.ok().context("SYNAPSE_TOKEN is not text.")?.trim().to_owned(),
        };
        if token.is_empty() {
            let access = if self.read_only { Access::Read } else { Access::ReadWrite };
            return Ok(Credential::SignIn(access));
        }
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{TOKEN_VARIABLE} must hold only the token, as key:secret."
        );
        ensure!(
            !self.read_only,
            "--read-only cannot narrow the token in {TOKEN_VARIABLE}. Unset it, or make one with `synapse token create --read-only`."
        );
        Ok(Credential::ApiToken(token))
    }
}

fn tool_name(text: &str) -> Result<String> {
    let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    ensure!(is_name && !text.is_empty(), "give a tool's name, such as whoami");
    Ok(text.to_owned())
}

impl Arguments {
    fn parse(text: &str) -> Result<Self> {
        Ok(if text == "-" { Self::OnStdin } else { Self::Given(object(text)?) })
    }
}

/// Kept as text, so that no number is rounded on the way.
fn object(text: &str) -> Result<Box<RawValue>> {
    let json: Box<RawValue> =
        serde_json::from_str(text).map_err(|error| anyhow!("this is not JSON: {error}"))?;
    ensure!(json.get().starts_with('{'), "the arguments must be a JSON object");
    Ok(json)
}

fn print_tools(tools: &Json, as_json: bool) -> Result<()> {
    let tools = tools.as_array().context("The site's answer has no list of tools.")?;
    if as_json {
        return Ok(writeln!(Stdout, "{}", terminal::json(tools)?)?);
    }
    if tools.is_empty() {
        eprintln!("You are offered no tools. `synapse check` on the server says what is missing.");
    }
    let text = |tool: &Json, key: &str| terminal::line(tool[key].as_str().unwrap_or_default());
    // The longest name that a site gives a tool.
    let width = tools.iter().map(|tool| text(tool, "name").len()).max().unwrap_or(0).min(40);
    for tool in tools {
        let kind = if tool["annotations"]["readOnlyHint"] == true { "reads" } else { "writes" };
        writeln!(Stdout, "{:<width$}  {kind:<6}  {}", text(tool, "name"), text(tool, "title"))?;
    }
    Ok(())
}

fn print_result(result: &Json) -> Result<()> {
    let answer = result.get("structuredContent").unwrap_or(result);
    writeln!(Stdout, "{}", terminal::json(answer)?)?;
    if result["isError"] == true {
        bail!(terminal::lines(answer["error"].as_str().unwrap_or("The tool failed.")));
    }
    Ok(())
}

/// An error may quote the server.
fn printable(error: Error) -> Error {
    anyhow!(terminal::line(&format!("{error:#}")))
}
