use std::io::Write;
use std::path::Path;

use anyhow::Result;
use synapse_core::{Reason, Verdict};
use synapse_mcp::AgentExplanation;

use crate::console::Stdout;
use crate::site::Operator;

#[derive(clap::Args)]
pub(crate) struct Explain {
    #[arg(long, value_name = "EMAIL")]
    user: String,
    doctype: String,
    /// One document. Without it, what differs between documents is shown as "depends"
    name: Option<String>,
    /// Print the explanation as JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let operator = Operator::open(folder).await?;
        let (agents, name) = (operator.agents(), self.name.as_deref());
        let explanation = agents.explain(&operator.system, &self.user, &self.doctype, name).await?;
        if self.json {
            return Ok(writeln!(Stdout, "{}", serde_json::to_string_pretty(&explanation)?)?);
        }
        print(&explanation)
    }
}

fn print(explanation: &AgentExplanation) -> Result<()> {
    let own = &explanation.permissions;
    let name = own.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    writeln!(Stdout, "{} on {}{name}", own.user, own.doctype)?;
    for ruling in &own.rights {
        print_ruling(ruling.right.name(), ruling.verdict, &ruling.reasons)?;
    }
    if let Some(actions) = &own.workflow_actions {
        let actions = if actions.is_empty() { "none".to_owned() } else { actions.join(", ") };
        writeln!(Stdout, "\nWorkflow actions now open: {actions}")?;
    }
    if !own.fields.is_empty() {
        writeln!(Stdout, "\nFields above level 0")?;
    }
    for field in &own.fields {
        let access = match (field.read, field.write) {
            (true, true) => "read and write",
            (true, false) => "read only",
            (false, _) => "hidden",
        };
        let roles =
            if field.roles.is_empty() { "no role".to_owned() } else { field.roles.join(", ") };
        writeln!(Stdout, "  {}: {access} (level {}, read by {roles})", field.field, field.level)?;
    }
    writeln!(Stdout, "\nTheir agents")?;
    for ruling in &explanation.agent {
        print_ruling(ruling.action, ruling.verdict, &ruling.reasons)?;
    }
    if !explanation.guardrails.is_empty() {
        writeln!(Stdout, "\nGuardrails")?;
    }
    for guardrail in &explanation.guardrails {
        writeln!(
            Stdout,
            "  {} on {}. {}",
            guardrail.rule, guardrail.document_type, guardrail.text
        )?;
        if let Some(fault) = &guardrail.fault {
            writeln!(Stdout, "    BROKEN: {fault}")?;
        }
    }
    Ok(())
}

fn print_ruling(what: &str, verdict: Verdict, reasons: &[Reason]) -> Result<()> {
    let words = |verdict| match verdict {
        Verdict::Allowed => ("allowed", "yes"),
        Verdict::Depends => ("depends", "?"),
        Verdict::Refused => ("REFUSED", "no"),
    };
    writeln!(Stdout, "  {what:<9}{}", words(verdict).0)?;
    for reason in reasons {
        writeln!(Stdout, "    {:<5}{}", words(reason.verdict).1, reason.text)?;
    }
    Ok(())
}
