//! Synapse's fixed tables and their migrations.
//!
//! A released migration never changes, nor does its file's name, by which a site records it. The
//! tables of DocTypes are not here: the engine syncs them from metadata.
//!
//! Only `synapse-core` uses this crate. Nothing in it is an API.

mod accounts;
mod api_tokens;
mod create;
mod engine;
mod files;
mod log_chain;
mod log_summary;
mod safe_writes;
mod search;
mod short_lived;
mod sign_in;
mod single_sign_on;
mod undo;

use sea_orm_migration::{MigrationTrait, MigratorTrait};

/// Every migration, oldest first.
#[doc(hidden)]
pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(engine::Migration),
            Box::new(api_tokens::Migration),
            Box::new(sign_in::Migration),
            Box::new(accounts::Migration),
            Box::new(files::Migration),
            Box::new(log_summary::Migration),
            Box::new(log_chain::Migration),
            Box::new(undo::Migration),
            Box::new(search::Migration),
            Box::new(safe_writes::Migration),
            Box::new(short_lived::Migration),
            Box::new(single_sign_on::Migration),
        ]
    }
}
