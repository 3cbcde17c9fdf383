//! What this crate adds to a site, and the daily sweep of the sign-in tables.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use synapse_core::{App, Conn, Result, Site, Tx};

use crate::sign_in::sso;
use crate::tables::{challenge, code, counter, grant, known_browser, now, session, token};
use crate::{oauth, revocation};

/// The hooks and the daily job that this crate needs. Every process that opens a site must
/// register them, since a password can be changed from the command line.
pub fn app() -> App {
    revocation::hooks(sso::declare(App::new("web")))
        .job("sweep_sign_in", |site, _system| Box::pin(sweep(site)))
}

/// Only reclaims space: every look-up checks the expiry itself.
async fn sweep(site: &Site) -> Result<()> {
    site.transact(async |tx: &mut Tx| drop_all_expired(tx.db()).await).await
}

async fn drop_all_expired(db: &Conn) -> Result<()> {
    drop_expired::<session::Entity>(db, session::Column::ExpiresAt).await?;
    drop_expired::<challenge::Entity>(db, challenge::Column::ExpiresAt).await?;
    drop_expired::<known_browser::Entity>(db, known_browser::Column::ExpiresAt).await?;
    drop_expired::<counter::Entity>(db, counter::Column::ExpiresAt).await?;
    drop_expired::<code::Entity>(db, code::Column::ExpiresAt).await?;
    drop_expired::<token::Entity>(db, token::Column::ExpiresAt).await?;
    drop_expired::<grant::Entity>(db, grant::Column::ExpiresAt).await?;
    oauth::drop_unused_clients(db).await
}

async fn drop_expired<E: EntityTrait>(db: &Conn, expires_at: E::Column) -> Result<()> {
    E::delete_many().filter(expires_at.lte(now())).exec(db).await?;
    Ok(())
}
