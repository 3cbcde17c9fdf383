//! A change request, as it is stored.

use std::net::IpAddr;

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter, QuerySelect,
    QueryTrait, Select,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use synapse_core::{Conn, Error, Json, Result, Tx, User};

use super::sheet::Sheet;
use crate::dispatch::Stored;
use crate::policy::is_manager;
use crate::tables::request::{Column, Entity as Requests, Model};
use crate::tables::{key, request_body};
use crate::{Agents, Caller};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RequestStatus {
    Pending,
    Applied,
    Rejected,
    /// The call would no longer do what was shown.
    Stale,
    Expired,
    Withdrawn,
}

impl RequestStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Applied => "Applied",
            Self::Rejected => "Rejected",
            Self::Stale => "Stale",
            Self::Expired => "Expired",
            Self::Withdrawn => "Withdrawn",
        }
    }
}

/// One approval that a request needs.
#[derive(Clone, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// Without one, it is the requester's own.
    pub role: Option<String>,
    pub approved_by: Option<String>,
}

/// What can be told of a request without showing any value of a document.
#[derive(Clone)]
#[non_exhaustive]
pub struct ChangeRequest {
    pub name: String,
    pub status: RequestStatus,
    /// Whose agent asked.
    pub user: String,
    pub client: String,
    pub tool: String,
    pub call_id: String,
    pub summary: String,
    pub approvals: Vec<Approval>,
    pub decided_by: Option<String>,
    pub(crate) note: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
}

/// What it takes to run the call again, what it did, and once applied its result.
#[derive(Deserialize, Serialize)]
pub(super) struct Body {
    pub arguments: Json,
    pub is_by_api_key: bool,
    pub only_profile: Option<String>,
    pub address: Option<IpAddr>,
    /// Dates that default to today keep the day on which they were shown.
    pub today: NaiveDate,
    pub sheets: Vec<Sheet>,
    pub result: Option<Stored>,
}

impl ChangeRequest {
    pub(super) fn read(row: Model) -> Result<Self> {
        use RequestStatus::*;
        let time = |seconds| DateTime::from_timestamp_secs(seconds).unwrap_or_default();
        let decided =
            [Applied, Rejected, Stale, Withdrawn].into_iter().find(|it| it.name() == row.status);
        let waiting = if time(row.expires_at) <= Utc::now() { Expired } else { Pending };
        Ok(Self {
            name: row.name,
            status: decided.unwrap_or(waiting),
            user: row.user,
            client: row.client,
            tool: row.tool,
            call_id: row.call_id,
            summary: row.summary,
            approvals: serde_json::from_str(&row.approvals).map_err(Error::internal)?,
            decided_by: row.decided_by,
            note: row.note,
            created_at: time(row.created_at),
            expires_at: time(row.expires_at),
        })
    }

    /// In a transaction the request is locked, so that it is decided once.
    pub(super) async fn load(tx: &Tx, name: &str) -> Result<Self> {
        let missing = || no_such_request(name);
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(missing());
        }
        let find = Requests::find_by_id(name);
        let find = if tx.is_writable() { find.lock_exclusive() } else { find };
        Self::read(find.one(tx.db()).await?.ok_or_else(missing)?)
    }

    pub(super) async fn save(&self, tx: &Tx) -> Result<()> {
        Requests::update_many()
            .col_expr(Column::Status, Expr::value(self.status.name()))
            .col_expr(Column::Approvals, Expr::value(json!(self.approvals).to_string()))
            .col_expr(Column::DecidedBy, Expr::value(self.decided_by.clone()))
            .col_expr(Column::Note, Expr::value(self.note.clone()))
            .filter(Column::Name.eq(&self.name))
            .exec(tx.db())
            .await?;
        if self.status != RequestStatus::Pending {
            tx.withdraw_mail(&self.name).await?;
        }
        Ok(())
    }

    pub(super) fn check_pending(&self) -> Result<()> {
        match self.status {
            RequestStatus::Pending => Ok(()),
            status => Err(Error::conflict(format!(
                "This change request is {}, and no longer waits for a decision.",
                status.name()
            ))),
        }
    }

    /// Whether this person can give that approval.
    pub(super) fn fits(&self, approval: &Approval, person: &User) -> bool {
        let is_requester = person.name == self.user;
        person.enabled
            && approval
                .role
                .as_ref()
                .map_or(is_requester, |role| !is_requester && person.has_role(role))
    }

    pub(super) fn awaits(&self, person: &User) -> bool {
        self.status == RequestStatus::Pending
            && self.approvals.iter().any(|it| it.approved_by.is_none() && self.fits(it, person))
    }

    /// Whether the person may know that it exists.
    pub(super) fn concerns(&self, person: &User) -> bool {
        person.name == self.user
            || is_manager(person)
            || self.approvals.iter().any(|approval| self.fits(approval, person))
    }
}

impl Body {
    pub(super) async fn load(agents: &Agents, tx: &Tx, name: &str) -> Result<Self> {
        let row = request_body::Entity::find_by_id(name).one(tx.db()).await?;
        agents.unseal(&row.ok_or_else(|| no_such_request(name))?.body)
    }

    pub(super) async fn save(&self, agents: &Agents, tx: &Tx, name: &str) -> Result<()> {
        use request_body::{Column, Entity, Model};
        let row = Model { name: name.to_owned(), body: agents.seal(self)? };
        let replace = OnConflict::column(Column::Name).update_column(Column::Body).to_owned();
        Entity::insert(row.into_active_model())
            .on_conflict(replace)
            .exec_without_returning(tx.db())
            .await?;
        Ok(())
    }
}

pub(super) fn no_such_request(name: &str) -> Error {
    let name: String = name.chars().take(64).collect();
    Error::not_found(format!("There is no change request {name:?} for this user."))
}

pub(super) fn pending() -> Select<Requests> {
    Requests::find()
        .filter(Column::Status.eq(RequestStatus::Pending.name()))
        .filter(Column::ExpiresAt.gt(Utc::now().timestamp()))
}

pub(crate) async fn count_pending(db: &Conn) -> Result<u64> {
    Ok(pending().count(db).await?)
}

pub(crate) async fn own(tx: &Tx, caller: &Caller, name: &str) -> Result<ChangeRequest> {
    let request = ChangeRequest::load(tx, name.trim()).await?;
    if request.user == caller.grants.user.name {
        Ok(request)
    } else {
        Err(no_such_request(name.trim()))
    }
}

/// Nothing unless the request has been applied.
pub(crate) async fn result_of(
    agents: &Agents,
    tx: &Tx,
    request: &ChangeRequest,
) -> Result<Option<Stored>> {
    if request.status != RequestStatus::Applied {
        return Ok(None);
    }
    Ok(Body::load(agents, tx, &request.name).await?.result)
}

pub(crate) async fn withdraw(tx: &Tx, caller: &Caller, name: &str) -> Result<ChangeRequest> {
    let mut request = own(tx, caller, name).await?;
    if request.status != RequestStatus::Withdrawn {
        request.check_pending()?;
        request.status = RequestStatus::Withdrawn;
        request.save(tx).await?;
    }
    Ok(request)
}

/// Their requests and their kept results.
pub(crate) async fn forget_user(db: &Conn, user: &str) -> Result<()> {
    key::Entity::delete_many().filter(key::Column::User.eq(user)).exec(db).await?;
    forget(db, Condition::all().add(Column::User.eq(user))).await
}

pub(super) async fn forget_expired_by(db: &Conn, cutoff: DateTime<Utc>) -> Result<()> {
    forget(db, Condition::all().add(Column::ExpiresAt.lt(cutoff.timestamp()))).await
}

async fn forget(db: &Conn, which: Condition) -> Result<()> {
    let names =
        Requests::find().select_only().column(Column::Name).filter(which.clone()).into_query();
    request_body::Entity::delete_many()
        .filter(request_body::Column::Name.in_subquery(names))
        .exec(db)
        .await?;
    Requests::delete_many().filter(which).exec(db).await?;
    Ok(())
}
