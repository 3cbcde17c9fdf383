//! Spreadsheets that agents have uploaded for `import_rows`. They belong to a user, not a document.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Duration, SubsecRound, Utc};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use synapse_core::{Conn, Error, ErrorKind, Result, secret};

use self::row::{Column, Entity as Sheets};
use crate::tool::Call;

/// Sealed, it still fits one statement on MariaDB.
const MOST_BYTES: usize = 4 << 20;
/// Longer than a change request waits, since approving one reads the file again.
const LIFETIME: Duration = Duration::days(8);
const MOST_FOR_A_USER: u64 = 20;

#[allow(unreachable_pub, reason = "sea-orm's derives need public items")]
mod row {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_uploaded_sheet")]
    pub struct Model {
        /// Sorts after those of earlier uploads.
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub user: String,
        pub expires_at: i64,
        /// Sealed, since a column may hold passwords.
        pub content: String,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub(crate) fn most_bytes(call: &Call) -> usize {
    MOST_BYTES.min(call.tx.site().options().max_file_bytes)
}

/// Gives the file's id, and when it expires.
pub(crate) async fn keep(call: &Call<'_>, bytes: &[u8]) -> Result<(String, DateTime<Utc>)> {
    if bytes.len() > MOST_BYTES {
        let message = format!("A file to import may have at most {MOST_BYTES} bytes. Split it.");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let (db, user) = (call.tx.db(), call.actor.name());
    let theirs = Sheets::find().select_only().column(Column::Id).filter(Column::User.eq(user));
    let too_old = theirs.order_by_desc(Column::Id).offset(MOST_FOR_A_USER - 1);
    if let Some(too_old) = too_old.into_tuple::<String>().one(db).await? {
        let theirs = Sheets::delete_many().filter(Column::User.eq(user));
        theirs.filter(Column::Id.lte(too_old)).exec(db).await?;
    }
    let (id, expiry) = (secret::ordered_name(), Utc::now().trunc_subsecs(0) + LIFETIME);
    let row = row::Model {
        id: id.clone(),
        user: user.to_owned(),
        expires_at: expiry.timestamp(),
        content: call.agents.seal(&BASE64_STANDARD.encode(bytes))?,
    };
    Sheets::insert(row.into_active_model()).exec_without_returning(db).await?;
    Ok((id, expiry))
}

/// Nothing unless the caller's user uploaded it, and it is still kept.
pub(crate) async fn read(call: &Call<'_>, id: &str) -> Result<Option<Vec<u8>>> {
    // PostgreSQL refuses NUL even in a comparison.
    let live = Sheets::find_by_id(id.replace('\0', " "))
        .filter(Column::User.eq(call.actor.name()))
        .filter(Column::ExpiresAt.gt(Utc::now().timestamp()));
    let Some(row) = live.one(call.tx.db()).await? else { return Ok(None) };
    let encoded: String = call.agents.unseal(&row.content)?;
    BASE64_STANDARD.decode(encoded).map(Some).map_err(Error::internal)
}

/// Only reclaims space: a file is checked for its expiry when it is read.
pub(crate) async fn forget_old(db: &Conn) -> Result<()> {
    Sheets::delete_many().filter(Column::ExpiresAt.lte(Utc::now().timestamp())).exec(db).await?;
    Ok(())
}

pub(crate) async fn forget_user(db: &Conn, user: &str) -> Result<()> {
    Sheets::delete_many().filter(Column::User.eq(user)).exec(db).await?;
    Ok(())
}
