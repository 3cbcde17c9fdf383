//! Who is calling. Every request is admitted afresh, so a change applies to the very next one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use synapse_core::{Actor, Result, Tx};

use crate::Agents;
use crate::policy::Grants;
use crate::transfer::Parcel;

/// A valid token's user, with the grants that they had when it was checked.
#[derive(Clone)]
pub struct Caller {
    pub(crate) grants: Arc<Grants>,
    /// As the log names it.
    pub(crate) credential: &'static str,
    pub(crate) client: String,
    pub(crate) token: Option<TokenId>,
    /// Set while they use the address of a transfer.
    pub(crate) parcel: Option<Arc<Parcel>>,
    generation: i64,
    _kept: Option<Arc<dyn Send + Sync>>,
}

/// Finds a token again without holding its secret.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
pub enum TokenId {
    ApiKey(String),
    /// The digest of an access token.
    OAuth(String),
}

/// What a valid OAuth access token stands for.
pub struct OAuthGrant {
    pub user: String,
    /// The client's name.
    pub client: String,
    pub read_only: bool,
    /// From [`Site::generation_expr`](synapse_core::Site::generation_expr), read with the token.
    pub generation: i64,
    /// Nothing for a call that is made for the user later, as an approved one is.
    pub token: Option<TokenId>,
}

impl Caller {
    pub fn user(&self) -> &str {
        &self.grants.user.name
    }

    /// Keeps `value` alive until this caller's calls have ended, whether or not anyone awaits them.
    pub fn keeping(self, value: Arc<dyn Send + Sync>) -> Self {
        Self { _kept: Some(value), ..self }
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor::agent(self.grants.user.clone(), self.grants.clone())
    }

    /// While this stays the same, so do the rules on what the caller may read.
    pub(crate) fn standing(&self) -> String {
        format!("{} {}", self.generation, self.grants.only_profile.as_deref().unwrap_or_default())
    }
}

impl Agents {
    /// Nothing if the user is gone or disabled.
    pub async fn admit_oauth(&self, grant: OAuthGrant) -> Result<Option<Caller>> {
        self.admit("OAuth", grant, None).await
    }

    pub(crate) async fn admit(
        &self,
        credential: &'static str,
        grant: OAuthGrant,
        only_profile: Option<String>,
    ) -> Result<Option<Caller>> {
        let caller = self.caller_for(credential, grant, only_profile).await?;
        Ok(caller.filter(|caller| caller.grants.user.enabled))
    }

    /// Also for a user who is disabled, and whose held call must still be logged.
    pub(crate) async fn caller_for(
        &self,
        credential: &'static str,
        grant: OAuthGrant,
        only_profile: Option<String>,
    ) -> Result<Option<Caller>> {
        let OAuthGrant { user, client, read_only, generation, token } = grant;
        let tx = self.site.read_at(generation).await?;
        let Some(user) = tx.user(&user).await? else { return Ok(None) };
        let grants =
            Grants { policy: tx.settings().await?, user, is_read_only: read_only, only_profile };
        Ok(Some(Caller {
            grants: Arc::new(grants),
            credential,
            client,
            token,
            parcel: None,
            generation,
            _kept: None,
        }))
    }

    pub(crate) async fn read_for(&self, caller: &Caller) -> Result<Tx> {
        self.site.read_at(caller.generation).await
    }
}
