//! Running a SELECT. The engine guards and scopes it; here it is decided whose eyes it has.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Error, ErrorKind, Json, Meta, Result, Tx};

use super::result::capped;
use crate::dispatch::MOST_BYTES;
use crate::policy::Grants;
use crate::tool::{Call, Effect, Tool};

/// For the keys beside `columns` and `rows`.
const ROOM_FOR_THE_REST: usize = 4000;

/// For a result that code reads, and no model.
const MOST_BYTES_FOR_CODE: usize = 8 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunSqlQuery {
    /// One SELECT or WITH, without comments.
    query: String,
    #[schemars(range(min = 1))]
    limit: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Every row and column, whatever the user's permissions.
    Whole,
    /// What `get_list` would give.
    Scoped,
}

impl Form {
    fn granted_by(grants: &Grants) -> Result<Self> {
        let is_whole = grants.profiles().any(|profile| profile.allow_sql);
        let refusal = match () {
            () if !grants.policy.settings.enable_sql_tool => {
                "SQL is switched off for agents. An administrator can turn on `enable_sql_tool` in Synapse Settings."
            }
            () if is_whole && !grants.hides_data() => return Ok(Self::Whole),
            () if grants.profiles().any(|profile| profile.allow_scoped_sql) => {
                return Ok(Self::Scoped);
            }
            () if is_whole => {
                "`allow_sql` reads everything, so it does not hold under a Hide Fields or Only Rows guardrail. An administrator can tick `allow_scoped_sql` instead."
            }
            () => {
                "No Synapse Profile grants this connection SQL. Use get_list or aggregate, or ask an administrator for `allow_scoped_sql`."
            }
        };
        Err(Error::new(ErrorKind::NotGranted, refusal))
    }
}

impl Tool for RunSqlQuery {
    const NAME: &str = "run_sql_query";
    const TITLE: &str = "Run a SQL query";
    const DESCRIPTION: &str = "For what get_list and aggregate cannot say: joins, subqueries, CTEs, window functions. \
A DocType is the table `tab<DocType>`, in backticks, with its fieldnames as columns. Child tables join on parent = name. \
Drafts (docstatus 0) and cancelled documents (2) are included. Text goes in single quotes, and = minds its case. \
Times and CURRENT_DATE are in the site's zone. `scoped: true` means that only what the user may read was counted.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = None;
    const KIND: Option<&'static str> = Some("SQL");

    fn admit(grants: &Grants) -> Result<()> {
        Form::granted_by(grants).map(drop)
    }

    fn description(tx: &Tx) -> String {
        format!(
            "Runs one read-only SELECT in {}'s dialect. {}",
            tx.site().sql_dialect(),
            Self::DESCRIPTION
        )
    }

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let grants = &call.caller.grants;
        let form = Form::granted_by(grants)?;
        let reader = if form == Form::Whole { &call.agents.system } else { call.actor };
        let admit = |meta: &Meta| {
            grants.check_reachable(&meta.name)?;
            grants.check_blocks(meta, Action::Read)
        };
        let limit = capped(&call, self.limit).unwrap_or_default();
        let sql = call.tx.guard_sql(reader, &self.query, limit, &admit)?;
        let most_bytes =
            if call.is_for_model { MOST_BYTES - ROOM_FOR_THE_REST } else { MOST_BYTES_FOR_CODE };
        let found = sql.run(grants.policy.settings.date_style(), most_bytes).await?;

        let mut notes = Vec::new();
        if !found.cut.is_empty() {
            let columns: Vec<_> = found.cut.iter().take(5).map(String::as_str).collect();
            notes.push(format!(
                "Long texts were cut, and end in …: {}. Read them in parts with SUBSTR.",
                columns.join(", ")
            ));
        }
        if found.has_more {
            let count = found.rows.len();
            notes.push(format!(
                "There are more rows. Aggregate them, or sort with ORDER BY and skip these {count} with OFFSET."
            ));
        }
        let mut result = json!({
            "columns": found.columns,
            "row_count": found.rows.len(),
            "rows": found.rows,
            "truncated": !notes.is_empty(),
            "scoped": form == Form::Scoped,
        });
        if !notes.is_empty() {
            result["note"] = notes.join(" ").into();
        }
        Ok(result)
    }
}
