//! Users' passwords: Argon2id hashes in a fixed table, worked out off the request threads.

use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait, Query};
use tokio::sync::Semaphore;

use super::Site;
use crate::db::Lock;
use crate::{Actor, Conn, Document, Error, Result, Tx, User, Value};

const TABLE: &str = "synapse_password";

/// A hash takes 19 MiB and a core, so a burst of logins waits here and leaves half of the cores.
static VERIFYING: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4)))
});

/// A new password is hashed inside a transaction, whose locks must not wait behind those logins.
static SETTING: Semaphore = Semaphore::const_new(2);

async fn hashing<T: Send + 'static>(
    turns: &'static Semaphore,
    work: impl FnOnce(Argon2) -> T + Send + 'static,
) -> Result<T> {
    let permit = turns.acquire().await.map_err(Error::internal)?;
    let task = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work(Argon2::default())
    });
    task.await.map_err(Error::internal)
}

async fn stored_hash(db: &Conn, user: &str, lock: Lock) -> Result<Option<String>> {
    let query =
        Query::select().column("hash").from(TABLE).and_where(Expr::col("user").eq(user)).take();
    let row = db.query_one_raw(db.dialect().locking(&query, lock)).await?;
    Ok(row.map(|row| row.try_get_by_index(0)).transpose()?)
}

/// Shows that someone has given a user's password, as it was a moment ago.
pub struct VerifiedPassword {
    pub user: Arc<User>,
    hash: String,
}

impl User {
    /// Fails unless `password` would be accepted as a new one.
    pub fn check_new_password(password: &str) -> Result<()> {
        match password.chars().count() {
            8..=512 => Ok(()),
            _ => Err(Error::invalid("A password must have between 8 and 512 characters.")),
        }
    }
}

#[doc(hidden)]
impl Site {
    /// The enabled user with this login and password. An unknown login takes as long to refuse.
    pub async fn verify_password(
        &self,
        login: &str,
        password: &str,
    ) -> Result<Option<VerifiedPassword>> {
        let user = self.read().await?.user(login).await?;
        let name = user.as_ref().map_or("", |user| &user.name);
        let stored = stored_hash(self.db(), name, Lock::None).await?;
        let password = password.to_owned();
        let matched =
            hashing(&VERIFYING, move |argon2| match stored.as_deref().map(PasswordHash::new) {
                Some(Ok(hash)) if argon2.verify_password(password.as_bytes(), &hash).is_ok() => {
                    stored
                }
                Some(Ok(_)) => None,
                _ => {
                    std::hint::black_box(argon2.hash_password(password.as_bytes()).is_ok());
                    None
                }
            })
            .await?;
        let user = user.filter(|user| user.enabled);
        Ok(user.zip(matched).map(|(user, hash)| VerifiedPassword { user, hash }))
    }
}

#[doc(hidden)]
impl Tx {
    /// The plain text of a Password field, for [`Settings`](crate::Settings) that must replay it.
    pub fn password(&self, system: &Actor, doc: &Document, field: &str) -> Result<Option<String>> {
        system.require_system("read a password")?;
        match doc.get(field) {
            Value::Sealed(sealed) => self.site.vault().open(sealed).map(Some),
            value => Ok(value.as_text().map(str::to_owned)),
        }
    }

    pub async fn has_password(&self, user: &User) -> Result<bool> {
        Ok(stored_hash(&self.conn, &user.name, Lock::None).await?.is_some())
    }

    /// Whether the password is still the user's. It then stays so until the transaction ends.
    /// Verifying is slow, so someone who keeps signing in would otherwise outlast a reset.
    pub async fn is_current(&self, password: &VerifiedPassword) -> Result<bool> {
        let stored = stored_hash(&self.conn, &password.user.name, Lock::Shared).await?;
        Ok(stored.as_ref() == Some(&password.hash))
    }

    /// Gives a person a new password of their own, which takes no right on User.
    pub async fn replace_password(&self, old: &VerifiedPassword, new: &str) -> Result<()> {
        if !self.is_current(old).await? {
            return Err(Error::conflict("The password has just been changed elsewhere."));
        }
        self.set_password(&old.user.name, new).await
    }

    pub(crate) async fn set_password(&self, user: &str, password: &str) -> Result<()> {
        User::check_new_password(password)?;
        let password = password.to_owned();
        let hash = hashing(&SETTING, move |argon2| {
            argon2.hash_password(password.as_bytes()).map(|hash| hash.to_string())
        });
        let hash = hash.await?.map_err(Error::internal)?;
        self.remove_password(user).await?;
        let mut insert = Query::insert();
        insert.into_table(TABLE).columns(["user", "hash"]).values_panic([user.into(), hash.into()]);
        self.conn.execute(&insert).await?;
        Ok(())
    }

    /// The links that would have replaced it go too.
    pub(crate) async fn remove_password(&self, user: &str) -> Result<()> {
        self.conn
            .execute(Query::delete().from_table(TABLE).and_where(Expr::col("user").eq(user)))
            .await?;
        self.revoke_links(user).await
    }
}
