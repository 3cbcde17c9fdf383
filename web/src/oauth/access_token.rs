//! The access token, looked up on every request to the endpoint.

use sea_orm::{
    ActiveEnum, ColumnTrait, EntityTrait, JoinType, QueryFilter, QuerySelect, QueryTrait,
    RelationTrait,
};
use synapse_core::{Result, Site, secret};
use synapse_mcp::{OAuthGrant, TokenId, note_use};

use super::Scope;
use crate::tables::token::{self, Kind};
use crate::tables::{client, grant, now};

/// What a live access token stands for. One statement also brings the site's generation, which
/// says whether cached users and profiles are still current.
pub(crate) async fn find_access_token(site: &Site, token: &str) -> Result<Option<OAuthGrant>> {
    find_by_digest(site, secret::digest(token)).await
}

pub(crate) async fn find_by_digest(site: &Site, digest: String) -> Result<Option<OAuthGrant>> {
    let query = token::Entity::find_by_id(&digest)
        .filter(token::Column::Kind.eq(Kind::Access))
        .filter(token::Column::ExpiresAt.gt(now()))
        .join(JoinType::InnerJoin, token::Relation::Grant.def())
        .join(JoinType::InnerJoin, grant::Relation::Client.def())
        .select_only()
        .column(token::Column::GrantId)
        .column(grant::Column::UserName)
        .column(grant::Column::LastUsedAt)
        .column(client::Column::Name)
        .column(client::Column::ClientId)
        .column(token::Column::Scope)
        .expr(Site::generation_expr())
        .into_query();
    let Some(found) = site.db().row(&query).await? else { return Ok(None) };
    let grant_id: String = found.get(0)?;
    note_use(site, found.get(2)?, || {
        grant::Entity::update_many().filter(grant::Column::Id.eq(grant_id)).into_query()
    });
    Ok(Some(OAuthGrant {
        user: found.get(1)?,
        client: found.get::<Option<String>>(3)?.map_or_else(|| found.get(4), Ok)?,
        read_only: Scope::try_from_value(&found.get(5)?)? == Scope::Read,
        generation: found.get(6)?,
        token: Some(TokenId::OAuth(digest)),
    }))
}
