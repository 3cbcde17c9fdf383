//! Addresses through which one file goes up or down, so that its bytes need not pass through a model.
//!
//! An address carries no rights of its own. It stands for one call that its maker has yet to make:
//! using it presents their token again, and the call passes the gate and is logged like any other.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use chrono::{Duration, SubsecRound, Utc};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use serde::{Deserialize, Serialize};
use serde_json::json;
use synapse_core::{Conn, Error, Json, Result, Tx, Value, secret};

use self::row::{Column, Entity as Transfers};
use crate::tool::{Call, Effect, Tool};
use crate::{Agents, Answer, Caller, TokenId};

/// Where the addresses are, below the site's public URL.
pub const TRANSFER_PATH: &str = "/transfer";

const LIFETIME: Duration = Duration::minutes(10);

#[allow(unreachable_pub, reason = "sea-orm's derives need public items")]
mod row {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_transfer")]
    pub struct Model {
        /// Of the direction and the secret in the address.
        #[sea_orm(primary_key, auto_increment = false)]
        pub digest: String,
        /// Sealed.
        pub transfer: String,
        pub expires_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Download,
    Upload,
}

/// The call that an address stands for.
#[derive(Deserialize, Serialize)]
pub struct Transfer {
    token: TokenId,
    tool: String,
    arguments: Json,
}

impl Transfer {
    /// The token that asked for the address, and must still be valid.
    pub fn token(&self) -> &TokenId {
        &self.token
    }
}

/// The bytes of a transfer, which travel beside its call so that no log or result holds them.
#[derive(Default)]
pub(crate) struct Parcel(OnceLock<Result<Vec<u8>>>);

impl Parcel {
    pub(crate) fn of(caller: &Caller) -> Result<&Self> {
        let elsewhere = || {
            Error::input("Use get_file, attach_file or import_rows, and the address that it gives.")
        };
        caller.parcel.as_deref().ok_or_else(elsewhere)
    }

    pub(crate) fn fill(&self, bytes: Vec<u8>) {
        self.0.get_or_init(|| Ok(bytes));
    }

    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        let filled = self.0.get().ok_or_else(|| Error::internal("an upload has no bytes"))?;
        filled.as_deref().map_err(Error::clone)
    }
}

/// With the direction in it, a preview that fetches an upload's address does not use it up.
fn digest(direction: Direction, secret: &str) -> String {
    secret::digest(&format!("{direction:?} {secret}"))
}

/// Makes an address for a call of `T`, and gives the keys that tell of it in a result.
pub(crate) async fn offer<T: Tool>(call: &Call<'_>, arguments: Json) -> Result<Json> {
    let direction =
        if T::EFFECT == Effect::Reads { Direction::Download } else { Direction::Upload };
    let token = call.caller.token.clone().ok_or_else(|| {
        Error::input(
            "A call that waits for approval cannot ask for an address. Ask for it by itself.",
        )
    })?;
    let (secret, expiry) = (secret::generate(), Utc::now().trunc_subsecs(0) + LIFETIME);
    let row = row::Model {
        digest: digest(direction, &secret),
        transfer: call.agents.seal(&Transfer { token, tool: T::NAME.to_owned(), arguments })?,
        expires_at: expiry.timestamp(),
    };
    let insert = async move |tx: &Tx| -> Result<u64> {
        Ok(Transfers::insert(row.into_active_model()).exec_without_returning(tx.db()).await?)
    };
    let site = call.agents.site();
    // On SQLite a second transaction would wait for the call's own.
    if call.tx.is_writable() {
        insert(&*call.tx).await?;
    } else {
        site.transact(async move |tx: &mut Tx| insert(&*tx).await).await?;
    }
    let key = if direction == Direction::Download { "download_url" } else { "upload_url" };
    let url = format!("{}{TRANSFER_PATH}/{secret}", site.public_url());
    Ok(json!({key: url, "expires_at": Value::from(expiry).show(call.format())}))
}

impl Agents {
    /// What an address stands for. Nothing if it is unknown, has expired or was used.
    pub async fn find_transfer(
        &self,
        direction: Direction,
        secret: &str,
    ) -> Result<Option<Transfer>> {
        let live = Transfers::find_by_id(digest(direction, secret))
            .filter(Column::ExpiresAt.gt(Utc::now().timestamp()));
        live.one(self.site.db()).await?.map(|row| self.unseal(&row.transfer)).transpose()
    }

    /// Uses up an address that was found. Only the first to do so, on any node, gets `true`.
    pub async fn spend_transfer(&self, direction: Direction, secret: &str) -> Result<bool> {
        let digest = digest(direction, secret);
        let take = async move |tx: &mut Tx| {
            Ok(Transfers::delete_by_id(digest).exec(tx.db()).await?.rows_affected == 1)
        };
        self.site.transact(take).await
    }

    /// `caller` is whom the transfer's token stands for now. The bytes are empty after a refusal.
    pub async fn download(
        &self,
        caller: Caller,
        address: Option<IpAddr>,
        transfer: Transfer,
    ) -> Result<(Answer, Vec<u8>)> {
        let parcel = Arc::<Parcel>::default();
        let answer = self.carry(caller, address, transfer, &parcel).await?;
        let bytes = parcel.bytes().ok().filter(|_| !answer.is_error).unwrap_or_default().to_vec();
        Ok((answer, bytes))
    }

    /// A body that could not be read is logged too, and answered with its error.
    pub async fn upload(
        &self,
        caller: Caller,
        address: Option<IpAddr>,
        transfer: Transfer,
        body: Result<Vec<u8>>,
    ) -> Result<Answer> {
        let parcel = Arc::new(Parcel(body.into()));
        self.carry(caller, address, transfer, &parcel).await
    }

    async fn carry(
        &self,
        mut caller: Caller,
        address: Option<IpAddr>,
        transfer: Transfer,
        parcel: &Arc<Parcel>,
    ) -> Result<Answer> {
        if caller.token != Some(transfer.token) {
            return Err(Error::internal("a transfer was given another token's caller"));
        }
        caller.parcel = Some(parcel.clone());
        self.call_unlisted(caller, address, transfer.tool, transfer.arguments).await
    }
}

/// Only reclaims space: an address is checked for its expiry when it is used.
pub(crate) async fn forget_old_transfers(db: &Conn) -> Result<()> {
    Transfers::delete_many().filter(Column::ExpiresAt.lte(Utc::now().timestamp())).exec(db).await?;
    Ok(())
}
