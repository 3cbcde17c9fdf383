//! Project: a piece of work, and the tool that says what is left of it.

use serde_json::json;
use synapse_core::{
    App, Arguments, Context, CustomTool, DateStyle, Decimal, Document, Event, Json, Parameter,
    Query, Result, ToolContext,
};

use crate::{check_dates, task};

pub(crate) const DOCTYPE: &str = "Project";

const MOST_TASKS: u32 = 200;

pub(crate) fn declare(app: App) -> App {
    let open_tasks_for = CustomTool::new(
        "open_tasks_for",
        "Counts and lists the tasks of a project that are neither completed nor cancelled.",
        |cx, arguments| Box::pin(open_tasks(cx, arguments)),
    )
    .read_only()
    .argument(Parameter::link("project", DOCTYPE, "The project's name.").required());
    app.doctype(include_str!("project.json"))
        .hook(DOCTYPE, Event::Validate, |cx, project| Box::pin(validate(cx, project)))
        .tool(open_tasks_for)
}

async fn validate(cx: Context<'_>, project: &mut Document) -> Result<()> {
    check_dates(project, "expected_start_date", "expected_end_date")?;
    let [all, done] = [json!(["!=", "Cancelled"]), json!("Completed")]
        .map(|status| Query::new(json!({"project": project.name(), "status": status}), &[]));
    let all = cx.tx.count(&cx.system(), task::DOCTYPE, &all).await?;
    let done = cx.tx.count(&cx.system(), task::DOCTYPE, &done).await?;
    let share = Decimal::from(100 * done).checked_div(all.into());
    project.set("percent_complete", share.unwrap_or_default().round())
}

async fn open_tasks(cx: ToolContext<'_>, arguments: &Arguments) -> Result<Json> {
    let name = arguments.text("project").unwrap_or_default();
    let project = cx.tx.get(cx.actor, DOCTYPE, name).await?;
    let project = project.name();
    let open = json!({"project": project, "status": ["not in", ["Completed", "Cancelled"]]});
    let fields = ["name", "subject", "status", "priority", "assigned_to", "exp_end_date"];
    let query = Query {
        order_by: Some("name".into()),
        limit: Some(MOST_TASKS),
        ..Query::new(open, &fields)
    };
    let count = cx.tx.count(cx.actor, task::DOCTYPE, &query).await?;
    let page = cx.tx.list(cx.actor, task::DOCTYPE, &query).await?;
    let format = cx.tx.format(DateStyle::Iso);
    let tasks: Vec<_> = page.rows.iter().map(|task| task.show(format)).collect();
    Ok(json!({"project": project, "open_tasks": count, "tasks": tasks, "truncated": page.has_more}))
}
