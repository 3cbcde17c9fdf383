//! The fixed tables behind safe writes. Times are seconds since 1970.
#![allow(unreachable_pub, reason = "sea-orm's derives need public items")]

use serde::Serialize;
use serde::de::DeserializeOwned;
use synapse_core::{Error, Result};

use crate::Agents;

pub(crate) mod key {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_idempotency_key")]
    pub struct Model {
        /// Of the user and their key.
        #[sea_orm(primary_key, auto_increment = false)]
        pub digest: String,
        pub user: String,
        pub call_id: String,
        pub fingerprint: String,
        /// Sealed.
        pub outcome: Option<String>,
        pub change_request: Option<String>,
        pub expires_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

/// One amount that one document has had under a Daily Limit.
pub(crate) mod charge {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_charge")]
    pub struct Model {
        /// Of the meter, the document and the amount.
        #[sea_orm(primary_key, auto_increment = false)]
        pub digest: String,
        /// A digest of the user and of what is counted.
        pub meter: String,
        pub document: String,
        /// As text, which every database keeps exactly.
        pub amount: String,
        pub charged_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

/// What the charges of one meter come to.
pub(crate) mod meter {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_meter")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        /// The sum of each document's largest stored amount, as text.
        pub total: String,
        pub charged_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub(crate) mod request {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_change_request")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub user: String,
        pub client: String,
        pub tool: String,
        /// The call that was held.
        pub call_id: String,
        pub fingerprint: String,
        /// Names actions and DocTypes, and no values.
        pub summary: String,
        /// JSON: the approvals that it needs, and who has given them.
        pub approvals: String,
        pub status: String,
        pub decided_by: Option<String>,
        pub note: Option<String>,
        pub created_at: i64,
        pub expires_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

/// The large and secret part of a change request, which a list of them does not read.
pub(crate) mod request_body {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "synapse_change_request_body")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        /// Sealed.
        pub body: String,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

impl Agents {
    /// A value as encrypted JSON, for a column that is marked as sealed.
    pub(crate) fn seal(&self, value: &impl Serialize) -> Result<String> {
        self.site.seal(&self.system, &serde_json::to_string(value).map_err(Error::internal)?)
    }

    pub(crate) fn unseal<T: DeserializeOwned>(&self, sealed: &str) -> Result<T> {
        serde_json::from_str(&self.site.unseal(&self.system, sealed)?).map_err(Error::internal)
    }
}
