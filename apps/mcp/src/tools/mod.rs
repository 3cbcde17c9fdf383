//! The built-in tools.

mod analyse;
mod batch;
pub(crate) mod custom;
mod describe;
mod discover;
mod files;
mod history;
mod import;
mod lifecycle;
mod my_calls;
mod read;
mod report;
mod requests;
mod rest;
mod result;
mod rows;
mod script;
mod sql;
mod undo;
mod workflow;
mod write;

use synapse_core::Tx;

pub(crate) use self::discover::is_permitted;
use crate::ToolSpec;
use crate::tool::Tool;

pub(crate) const LIST_DOCTYPES: &str = discover::ListAvailableDoctypes::NAME;
pub(crate) const DESCRIBE: &str = describe::DescribeDoctype::NAME;

/// Without a site, each has its general description.
pub(crate) fn built_in(tx: Option<&Tx>) -> Vec<ToolSpec> {
    listed(tx).into_iter().chain(rest::all(tx)).collect()
}

/// In the order in which a model would need them.
fn listed(tx: Option<&Tx>) -> Vec<ToolSpec> {
    vec![
        ToolSpec::of::<discover::Whoami>(tx),
        ToolSpec::of::<discover::ListAvailableDoctypes>(tx),
        ToolSpec::of::<describe::DescribeDoctype>(tx),
        ToolSpec::of::<read::GetDoc>(tx),
        ToolSpec::of::<read::GetValue>(tx),
        ToolSpec::of::<read::GetList>(tx),
        ToolSpec::of::<read::GetCount>(tx),
        ToolSpec::of::<read::GetChildRows>(tx),
        ToolSpec::of::<analyse::Aggregate>(tx),
        ToolSpec::of::<analyse::SearchDocs>(tx),
        ToolSpec::of::<report::RunReport>(tx),
        ToolSpec::of::<history::GetHistory>(tx),
        ToolSpec::of::<files::GetFile>(tx),
        ToolSpec::of::<files::DownloadFile>(tx),
        ToolSpec::of::<read::ReadMore>(tx),
        ToolSpec::of::<sql::RunSqlQuery>(tx),
        ToolSpec::of::<write::CreateDoc>(tx),
        ToolSpec::of::<write::UpdateDoc>(tx),
        ToolSpec::of::<write::SetValue>(tx),
        ToolSpec::of::<write::ReplaceInField>(tx),
        ToolSpec::of::<rows::AddChild>(tx),
        ToolSpec::of::<rows::SetChildValue>(tx),
        ToolSpec::of::<rows::SetChildRows>(tx),
        ToolSpec::of::<rows::DeleteChild>(tx),
        ToolSpec::of::<history::AddComment>(tx),
        ToolSpec::of::<files::AttachFile>(tx),
        ToolSpec::of::<files::UploadFile>(tx),
        ToolSpec::of::<import::ImportRows>(tx),
        ToolSpec::of::<import::UploadSheet>(tx),
        ToolSpec::of::<lifecycle::SubmitDoc>(tx),
        ToolSpec::of::<lifecycle::CancelDoc>(tx),
        ToolSpec::of::<lifecycle::AmendDoc>(tx),
        ToolSpec::of::<lifecycle::DeleteDoc>(tx),
        ToolSpec::of::<lifecycle::RunOperation>(tx),
        ToolSpec::of::<workflow::ListWorkflowInbox>(tx),
        ToolSpec::of::<workflow::ApplyWorkflowAction>(tx),
        ToolSpec::of::<batch::RunBatch>(tx),
        ToolSpec::of::<my_calls::ListMyCalls>(tx),
        ToolSpec::of::<undo::UndoCall>(tx),
        ToolSpec::of::<script::RunScript>(tx),
        ToolSpec::of::<requests::GetChangeRequest>(tx),
        ToolSpec::of::<requests::WithdrawChangeRequest>(tx),
    ]
}
