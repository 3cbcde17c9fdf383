//! API tokens, for agents without a browser. A token is `key:secret`, and only the key is kept as it is.

use chrono::{DateTime, Duration, Utc};
use sea_orm::sea_query::Query;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QueryTrait};
use subtle::ConstantTimeEq;
use synapse_core::{Conn, Error, Result, Site, Tx, secret};

use crate::policy::Policy;
use crate::{Agents, Caller, OAuthGrant, TokenId, note_use};

const KEY_LENGTH: usize = 16;
const LONGEST_LABEL: usize = 100;

#[allow(unreachable_pub, reason = "sea-orm's derives need public items")]
mod row {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_api_token")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub key: String,
        pub secret_hash: String,
        pub user: String,
        pub read_only: bool,
        pub profile: Option<String>,
        pub created_at: i64,
        pub expires_at: Option<i64>,
        pub last_used_at: Option<i64>,
        pub label: Option<String>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Default)]
pub struct TokenRequest {
    pub user: String,
    pub read_only: bool,
    /// Keeps only this profile's grants.
    pub profile: Option<String>,
    pub expires_in_days: Option<u16>,
    /// What it is for, in its owner's words.
    pub label: Option<String>,
}

/// What can be told of a token once it has been handed out.
#[non_exhaustive]
pub struct ApiToken {
    pub key: String,
    pub user: String,
    pub read_only: bool,
    pub profile: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub last_used_at: Option<DateTime<Utc>>,
    pub label: Option<String>,
}

impl Agents {
    /// Nothing unless the token is known and unexpired, and its user enabled.
    pub async fn admit_api_token(&self, token: &str) -> Result<Option<Caller>> {
        let Some((key, secret)) = token.split_once(':') else { return Ok(None) };
        // Not every database accepts every text, and a bad token is no fault of the site.
        if !key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(None);
        }
        let digest = secret::digest(secret);
        self.admit_key(key, |hash| hash.as_bytes().ct_eq(digest.as_bytes()).into()).await
    }

    /// The same for the token of a [`Transfer`](crate::Transfer), whose secret was checked when it
    /// asked for that.
    pub async fn readmit_api_token(&self, key: &str) -> Result<Option<Caller>> {
        self.admit_key(key, |_| true).await
    }

    async fn admit_key(
        &self,
        key: &str,
        is_right: impl Fn(&str) -> bool,
    ) -> Result<Option<Caller>> {
        use row::Column::{ExpiresAt, LastUsedAt, Profile, ReadOnly, SecretHash, User};
        let mut query = Query::select();
        query.from(row::Entity).and_where(row::Column::Key.eq(key));
        query.columns([SecretHash, ExpiresAt, LastUsedAt, User, ReadOnly, Profile]);
        let Some(token) = self.site.db().row(query.expr(Site::generation_expr())).await? else {
            return Ok(None);
        };
        let (hash, expires_at): (String, Option<i64>) = (token.get(0)?, token.get(1)?);
        if !is_right(&hash) || expires_at.is_some_and(|at| at <= Utc::now().timestamp()) {
            return Ok(None);
        }
        note_use(&self.site, token.get(2)?, || {
            row::Entity::update_many().filter(row::Column::Key.eq(key)).into_query()
        });
        let grant = OAuthGrant {
            token: Some(TokenId::ApiKey(key.to_owned())),
            user: token.get(3)?,
            client: key.to_owned(),
            read_only: token.get(4)?,
            generation: token.get(6)?,
        };
        self.admit("API Key", grant, token.get(5)?).await
    }

    /// Gives the token. It cannot be shown again.
    pub async fn create_token(&self, request: TokenRequest) -> Result<String> {
        let label = request.label.as_deref().unwrap_or_default();
        if label.chars().count() > LONGEST_LABEL || label.contains(char::is_control) {
            let rule = format!("A label is one line of at most {LONGEST_LABEL} characters.");
            return Err(Error::input(rule));
        }
        let request = &request;
        self.site.transact(async move |tx: &mut Tx| Self::issue_token(tx, request).await).await
    }

    async fn issue_token(tx: &Tx, request: &TokenRequest) -> Result<String> {
        let user = (tx.user(&request.user).await?)
            .ok_or_else(|| Error::not_found(format!("There is no user {:?}.", request.user)))?;
        if !user.enabled || user.name == "Guest" {
            return Err(Error::invalid(format!(
                "{} cannot sign in, so a token would not work.",
                user.name
            )));
        }
        let policy = tx.settings::<Policy>().await?;
        let held = || {
            policy
                .profiles
                .iter()
                .filter(|profile| profile.is_held_by(&user))
                .map(|profile| profile.name.as_str())
        };
        let profile = request.profile.as_ref().map(|wanted| {
            held()
                .find(|name| synapse_core::fold(name) == synapse_core::fold(wanted))
                .map(str::to_owned)
                .ok_or_else(|| {
                    let hint = synapse_core::suggest(wanted, held());
                    Error::not_found(format!(
                        "{} holds no enabled profile {wanted:?}.{hint}",
                        user.name
                    ))
                })
        });
        let (key, secret, now) = (secret::random_name(KEY_LENGTH), secret::generate(), Utc::now());
        let token = row::Model {
            key: key.clone(),
            secret_hash: secret::digest(&secret),
            user: user.name.clone(),
            read_only: request.read_only,
            profile: profile.transpose()?,
            created_at: now.timestamp(),
            expires_at: request
                .expires_in_days
                .map(|days| (now + Duration::days(days.into())).timestamp()),
            last_used_at: None,
            label: request.label.clone(),
        };
        row::Entity::insert(token.into_active_model()).exec_without_returning(tx.db()).await?;
        Ok(format!("{key}:{secret}"))
    }

    /// Oldest first.
    pub async fn tokens(&self) -> Result<Vec<ApiToken>> {
        let rows =
            row::Entity::find().order_by_asc(row::Column::CreatedAt).all(self.site.db()).await?;
        let describe = |row: row::Model| ApiToken {
            key: row.key,
            user: row.user,
            read_only: row.read_only,
            profile: row.profile,
            created_at: DateTime::from_timestamp_secs(row.created_at).unwrap_or_default(),
            expires_at: row.expires_at.and_then(DateTime::from_timestamp_secs),
            last_used_at: row.last_used_at.and_then(DateTime::from_timestamp_secs),
            label: row.label,
        };
        Ok(rows.into_iter().map(describe).collect())
    }

    /// Takes a key, or a whole token.
    pub async fn revoke_token(&self, token: &str) -> Result<()> {
        let key = token.split_once(':').map_or(token, |(key, _)| key);
        let work =
            async move |tx: &mut Tx| Ok(row::Entity::delete_by_id(key).exec(tx.db()).await?);
        if self.site.transact(work).await?.rows_affected == 0 {
            return Err(Error::not_found(format!(
                "There is no token with the key {key:?}. `synapse token list` shows the keys."
            )));
        }
        Ok(())
    }
}

/// A later user of the same name must not inherit them.
pub(crate) async fn revoke_all(db: &Conn, user: &str) -> Result<()> {
    row::Entity::delete_many().filter(row::Column::User.eq(user)).exec(db).await?;
    Ok(())
}
