//! Client ID Metadata Documents: a client whose id is the URL of its own description.
//!
//! The description is kept as a row among the registered clients. That row is the cache, and it is
//! all that the token endpoint reads, so nothing is fetched but for a person who has signed in.

mod address;
mod fetch;
#[cfg(test)]
mod tests;

use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, Set};
use serde_json::Value;
use synapse_core::{Error, Site, Tx};
use url::Url;

pub(super) use self::fetch::Internet;
use self::fetch::{Fetched, Network, fetch};
use super::client::Client;
use super::register::{client_name, redirect_uris};
use super::{drop_unused_clients, redirect_uri};
use crate::page::ErrorPage;
use crate::request::json;
use crate::tables::client::{ActiveModel, Column, Entity};
use crate::tables::now;
use crate::throttle::{Throttle, Throttled};

const MAX_ID_BYTES: usize = 255;

/// A `client_id` that is fit to be fetched.
pub(super) struct DocumentUrl {
    /// As it was sent, which is how ids are compared.
    id: String,
    url: Url,
}

impl DocumentUrl {
    /// `None` for the id of a registered client, which never has a colon.
    pub(super) fn of(client_id: &str) -> Result<Option<Self>, ErrorPage> {
        let parse = || {
            Self::parse(client_id)
                .map_err(|rule| ErrorPage::BadClientDocument(format!("Its client_id {rule}.")))
        };
        client_id.contains(':').then(parse).transpose()
    }

    fn parse(id: &str) -> Result<Self, &'static str> {
        if id.len() > MAX_ID_BYTES {
            return Err("may have at most 255 characters");
        }
        if !id.starts_with("https://") {
            return Err("must start with https://");
        }
        redirect_uri::inspect(id)?;
        let url = Url::parse(id).map_err(|_| "must be a URL")?;
        // Taken from the text, because the parser resolves them.
        let mut segments = id.split('?').next().unwrap_or(id).split('/');
        let is_dots = |segment: &str| {
            matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..")
        };
        if url.port().is_some() {
            Err("may use only port 443")
        } else if url.domain().is_none() {
            Err("must have a host name, not an IP address")
        } else if url.path() == "/" {
            Err("must have a path")
        } else if segments.any(is_dots) {
            Err("may not have . or .. in its path")
        } else {
            Ok(Self { id: id.to_owned(), url })
        }
    }

    /// In Punycode, so that a look-alike shows as one.
    pub(super) fn host(&self) -> &str {
        self.url.domain().unwrap_or_default()
    }

    /// The client that is described here. A copy that has expired is never used, even if the fetch
    /// fails: its owner may have withdrawn a redirect URI.
    pub(super) async fn client(
        &self,
        site: &Site,
        user: &str,
        network: &impl Network,
    ) -> Result<Client, ErrorPage> {
        let known = Client::find(site.db(), &self.id).await?;
        if let Some(client) = known.filter(|client| client.fresh_until > Some(now())) {
            return Ok(client);
        }

        let throttle = &Throttle::fetches_for(user);
        let spent = site.transact(async move |tx: &mut Tx| throttle.spend(tx.db()).await).await?;
        if let Err(Throttled { retry_after_seconds }) = spent {
            return Err(ErrorPage::TooManyFetches { retry_after_seconds });
        }
        let row = fetch(network, &self.url).await.map_err(|failure| failure.to_string());
        let row = row.and_then(|fetched| self.read(&fetched)).map_err(|problem| {
            tracing::warn!(
                client_id = self.id,
                problem,
                "a client's metadata document is unusable"
            );
            ErrorPage::BadClientDocument(format!("{problem} Its address is {}", self.id))
        })?;

        let keep = async move |tx: &mut Tx| {
            let update = OnConflict::column(Column::ClientId)
                .update_columns([Column::Name, Column::RedirectUris, Column::FreshUntil])
                .to_owned();
            drop_unused_clients(tx.db()).await?;
            Entity::insert(row).on_conflict(update).exec_without_returning(tx.db()).await?;
            let client = Client::find(tx.db(), &self.id).await?;
            client.ok_or_else(|| Error::internal("a client's id collides with another's"))
        };
        Ok(site.transact(keep).await?)
    }

    /// Only the name and the redirect URIs are taken. No URL in the document is ever opened.
    fn read(&self, fetched: &Fetched) -> Result<ActiveModel, String> {
        let document = json::parse(&fetched.body, 0).map_err(|_| "The document is not JSON.")?;
        if document["client_id"] != self.id {
            return Err("The document's client_id must be exactly its own address.".into());
        }
        if !document["client_secret"].is_null() || !document["client_secret_expires_at"].is_null() {
            return Err("The document is public, so it may not have a client_secret.".into());
        }
        if !can_be_public(&document) {
            return Err("The document must allow the token_endpoint_auth_method none.".into());
        }
        let name = client_name(document["client_name"].as_str()).map_err(|it| it.to_string())?;
        let name = name.ok_or("The document needs a client_name.")?;
        let uris = redirect_uris(&document["redirect_uris"]).map_err(|it| it.to_string())?;
        Ok(ActiveModel {
            fresh_until: Set(Some(now() + fetched.lifetime)),
            ..Client::row(&self.id, Some(name), &uris, None)
        })
    }
}

/// ChatGPT names `private_key_jwt` as its method, and lists `none` among those that it can use.
fn can_be_public(document: &Value) -> bool {
    let method = &document["token_endpoint_auth_method"];
    let others = document["token_endpoint_auth_methods_supported"].as_array();
    method.is_null() || method == "none" || others.into_iter().flatten().any(|it| it == "none")
}
