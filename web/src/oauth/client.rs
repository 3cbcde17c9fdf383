//! Registered clients: finding them, authenticating them, and forgetting those nobody allowed.

use actix_web::HttpRequest;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, NotSet, QueryFilter, QueryOrder, QuerySelect, Set,
};
use subtle::ConstantTimeEq;
use synapse_core::{Conn, Result, secret};

use super::error::OAuthError;
use crate::request::{Params, authorization};
pub(super) use crate::tables::client::Model as Client;
use crate::tables::client::{ActiveModel, Column, Entity};
use crate::tables::{DAY, now};

/// Anyone may register, so clients without a consent are kept only so long, and only so many.
const UNUSED_LIFETIME: i64 = 7 * DAY;
const MAX_UNUSED: u64 = 1000;

impl Client {
    /// The row of a client that nobody has allowed yet.
    pub(super) fn row(
        client_id: &str,
        name: Option<&str>,
        redirect_uris: &[&str],
        client_secret: Option<&str>,
    ) -> ActiveModel {
        ActiveModel {
            serial: NotSet,
            client_id: Set(client_id.to_owned()),
            name: Set(name.map(str::to_owned)),
            redirect_uris: Set(redirect_uris.join("\n")),
            secret_digest: Set(client_secret.map(secret::digest)),
            consented: Set(false),
            created_at: Set(now()),
            fresh_until: Set(None),
        }
    }

    pub(super) async fn find(db: &Conn, client_id: &str) -> Result<Option<Self>> {
        // PostgreSQL answers a NUL with an error, and MariaDB ignores case.
        if client_id.contains('\0') {
            return Ok(None);
        }
        let client = Entity::find().filter(Column::ClientId.eq(client_id)).one(db).await?;
        Ok(client
            .filter(|client| client.client_id == client_id)
            .filter(|client| client.consented || client.created_at > now() - UNUSED_LIFETIME))
    }

    /// The client behind a request to the token or the revocation endpoint.
    ///
    /// A secret is taken from the header or the form, whichever method was registered:
    /// neither is weaker, and clients mix them up.
    pub(super) async fn authenticate(
        db: &Conn,
        request: &HttpRequest,
        form: &Params,
    ) -> Result<Self, OAuthError> {
        let (form_id, form_secret) = (form.get("client_id")?, form.get("client_secret")?);
        let basic = authorization(request, "Basic").map(decode_basic);
        let (client_id, given_secret) = match &basic {
            None => (form_id.unwrap_or_default(), form_secret.unwrap_or_default()),
            Some(None) => return Err(OAuthError::InvalidClient),
            Some(Some((id, secret))) => {
                if form_id.is_some_and(|other| other != id)
                    || form_secret.is_some_and(|other| other != secret)
                {
                    let problem = "The header and the form name different credentials.";
                    return Err(OAuthError::InvalidRequest(problem.to_owned()));
                }
                (id.as_str(), secret.as_str())
            }
        };
        let client = Self::find(db, client_id).await?;
        client.filter(|client| client.accepts(given_secret)).ok_or(OAuthError::InvalidClient)
    }

    fn accepts(&self, given_secret: &str) -> bool {
        let given = secret::digest(given_secret);
        let expected = self.secret_digest.as_ref();
        expected.is_none_or(|expected| expected.as_bytes().ct_eq(given.as_bytes()).into())
    }
}

/// RFC 6749 form-encodes the id and the secret before HTTP joins them. Neither has a space.
fn decode_basic(credentials: &str) -> Option<(String, String)> {
    let joined = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    let (id, secret) = joined.split_once(':')?;
    let decode = |part: &str| percent_decode_str(part).decode_utf8().ok().map(String::from);
    Some((decode(id)?, decode(secret)?))
}

pub(crate) async fn drop_unused_clients(db: &Conn) -> Result<()> {
    let unused = Column::Consented.eq(false);
    let newest_surplus: Option<i64> = Entity::find()
        .select_only()
        .column(Column::Serial)
        .filter(unused.clone())
        .order_by_desc(Column::Serial)
        .offset(MAX_UNUSED)
        .into_tuple()
        .one(db)
        .await?;
    let doomed = Condition::any()
        .add(Column::CreatedAt.lte(now() - UNUSED_LIFETIME))
        .add_option(newest_surplus.map(|serial| Column::Serial.lte(serial)));
    Entity::delete_many().filter(unused).filter(doomed).exec(db).await?;
    Ok(())
}
