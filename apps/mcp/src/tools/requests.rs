//! Tools with which an agent follows up a call that was held for approval.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Json, Result, Value};

use crate::approvals::{self, ChangeRequest};
use crate::policy::Grants;
use crate::tool::{Call, Effect, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetChangeRequest {
    name: String,
}

impl Tool for GetChangeRequest {
    const NAME: &str = "get_change_request";
    const TITLE: &str = "Follow a held call";
    const DESCRIPTION: &str = "Gives the `status` of a call that answered approval_required: Pending, Applied (with its \
        `result`), Rejected, Stale (its documents changed, so send it again), Expired or Withdrawn.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = None;

    fn admit(grants: &Grants) -> Result<()> {
        grants.check_any_profile()
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let request = approvals::own(call.tx, call.caller, &self.name).await?;
        let mut result = describe(&call, &request);
        if let Some(stored) = approvals::result_of(call.agents, call.tx, &request).await? {
            let call_id = stored.call_id().to_owned();
            result["result"] = stored.show(call.tx, call.caller).await??;
            result["result"]["call_id"] = call_id.into();
        }
        Ok(result)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct WithdrawChangeRequest {
    name: String,
}

impl Tool for WithdrawChangeRequest {
    const NAME: &str = "withdraw_change_request";
    const TITLE: &str = "Withdraw a held call";
    const DESCRIPTION: &str = "Withdraws a pending change request of yours.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = None;

    fn admit(grants: &Grants) -> Result<()> {
        grants.check_may_write()
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        Ok(describe(&call, &approvals::withdraw(call.tx, call.caller, &self.name).await?))
    }
}

fn describe(call: &Call, request: &ChangeRequest) -> Json {
    json!({
        "name": request.name,
        "status": request.status.name(),
        "tool": request.tool,
        "summary": request.summary,
        "url": approvals::url(call.tx.site(), &request.name),
        "approvals": request.approvals,
        "expires": Value::from(request.expires_at).show(call.format()),
        "decided_by": request.decided_by,
        "note": request.note,
    })
}
