//! Calls that wait for a person: which guardrails hold one, and what becomes of it.
//!
//! A held call has run and been rolled back. Its change request keeps the arguments and what the
//! run did. Approving runs it again, and commits only if it does the same.

mod daily_limit;
mod decide;
mod file;
mod likeness;
mod meter;
mod notice;
mod request;
mod review;
mod sheet;
mod sight;
mod verdict;

use chrono::{Duration, Utc};
use serde_json::json;
use synapse_core::{Result, Site, Tx, Value};

pub(crate) use self::daily_limit::amounts_left;
pub use self::decide::Decision;
pub(crate) use self::file::{Proposal, is_pending, repeat};
pub use self::request::{Approval, ChangeRequest, RequestStatus};
pub(crate) use self::request::{count_pending, forget_user, own, result_of, withdraw};
pub use self::review::{Deed, DocumentChange, FieldChange, Review, RowChange, TableChange};
pub(crate) use self::verdict::{Deeds, Verdict, may_hold};
use crate::Agents;
use crate::policy::Policy;

pub(crate) fn url(site: &Site, request: &str) -> String {
    format!("{}/app/-/approvals/{request}", site.public_url())
}

/// Tells approvers and webhooks of a new request, in its transaction. They get no field value.
async fn announce(agents: &Agents, tx: &mut Tx, request: &ChangeRequest) -> Result<()> {
    notice::send(tx, &agents.system, request).await?;
    let data = json!({
        "change_request": request.name,
        "user": request.user,
        "client": request.client,
        "url": url(agents.site(), &request.name),
        "tool": request.tool,
        "summary": request.summary,
        "approver_roles": Vec::from_iter(request.approvals.iter().map(|it| &it.role)),
        "expires_at": Value::from(request.expires_at),
    });
    agents.queue_event(tx, "change_request.created", data).await
}

/// Drops keys and charges that have run out, and requests that are older than the log.
pub(crate) async fn sweep(site: &Site) -> Result<()> {
    site.transact(async |tx| {
        crate::dispatch::forget_old_keys(tx.db()).await?;
        meter::forget_idle(tx.db()).await?;
        let days = tx.settings::<Policy>().await?.settings.log_retention_days;
        match Utc::now().checked_sub_signed(Duration::days(days.into())) {
            Some(cutoff) if days > 0 => request::forget_expired_by(tx.db(), cutoff).await,
            _ => Ok(()),
        }
    })
    .await
}
