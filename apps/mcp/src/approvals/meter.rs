//! The running total of a Daily Limit: each document at its largest amount of the last 24 hours.
//!
//! A write reads the stored total, and the charges of two kinds of document: its own, and those with
//! a charge that has run out since the last write. So its cost does not grow with the day.

use std::collections::{BTreeSet, HashMap};

use chrono::Utc;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect};
use serde_json::json;
use synapse_core::{Action, Conn, Decimal, Error, Result, secret};

use crate::policy::Guardrail;
use crate::tables::{charge, meter};

const DAY: i64 = 24 * 60 * 60;
const ROWS_AT_ONCE: usize = 1000;

/// Stands for a user and what is counted, so that editing a limit does not start the count anew.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Meter(String);

/// The largest amount of each document.
#[derive(Default)]
pub(super) struct Charges(HashMap<String, Decimal>);

/// How a meter stands, without and with a call's charges.
pub(super) struct Reading {
    pub used: Decimal,
    pub reached: Decimal,
    charges: Charges,
    time: i64,
    /// The stored charges from before this time have run out. Nothing if none has.
    spent_before: Option<i64>,
    /// The stored charges that a larger one of the call's makes pointless.
    outdone: Vec<String>,
}

impl Charges {
    pub(super) fn has(&self, document: &str) -> bool {
        self.0.contains_key(document)
    }

    pub(super) fn raise(&mut self, document: &str, amount: Decimal) {
        let largest = self.0.entry(document.to_owned()).or_default();
        *largest = amount.max(*largest);
    }

    fn total(&self) -> Decimal {
        self.0.values().sum()
    }
}

impl Meter {
    pub(super) fn of(user: &str, rule: &Guardrail) -> Self {
        let counted = json!([user, rule.doctype, rule.action.map(Action::name), rule.amount_field]);
        Self(secret::digest(&counted.to_string()))
    }

    pub(super) async fn read(&self, db: &Conn, charges: Charges) -> Result<Reading> {
        let time = Utc::now().timestamp();
        let since = time - DAY;
        let running =
            meter::Entity::find_by_id(&self.0).filter(meter::Column::ChargedAt.gte(since));
        let Some(running) = running.one(db).await? else {
            let (used, reached, outdone) = (Decimal::ZERO, charges.total(), Vec::new());
            return Ok(Reading {
                used,
                reached,
                charges,
                time,
                spent_before: Some(i64::MAX),
                outdone,
            });
        };

        let own = || charge::Entity::find().filter(charge::Column::Meter.eq(&self.0));
        let spent = own().filter(charge::Column::ChargedAt.lt(since));
        let spent: Vec<String> =
            spent.select_only().column(charge::Column::Document).into_tuple().all(db).await?;
        let documents: BTreeSet<_> = spent.iter().chain(charges.0.keys()).collect();
        let (mut stored, mut live, mut outdone) =
            (Charges::default(), Charges::default(), Vec::new());
        for documents in Vec::from_iter(documents).chunks(ROWS_AT_ONCE) {
            let is_wanted = charge::Column::Document.is_in(documents.iter().map(|it| it.as_str()));
            for row in own().filter(is_wanted).all(db).await? {
                let amount = number(&row.amount)?;
                stored.raise(&row.document, amount);
                if row.charged_at >= since {
                    live.raise(&row.document, amount);
                }
                if charges.0.get(&row.document).is_some_and(|new| *new > amount) {
                    outdone.push(row.digest);
                }
            }
        }

        let others = number(&running.total)? - stored.total();
        let used = others + live.total();
        charges.0.iter().for_each(|(document, amount)| live.raise(document, *amount));
        let spent_before = (!spent.is_empty()).then_some(since);
        Ok(Reading { used, reached: others + live.total(), charges, time, spent_before, outdone })
    }

    /// The transaction must have held the user's limits since before the `reading`.
    pub(super) async fn charge(&self, db: &Conn, reading: &Reading) -> Result<()> {
        use charge::{Column, Entity, Model};
        if let Some(time) = reading.spent_before {
            let own = Entity::delete_many().filter(Column::Meter.eq(&self.0));
            own.filter(Column::ChargedAt.lt(time)).exec(db).await?;
        }
        for digests in reading.outdone.chunks(ROWS_AT_ONCE) {
            Entity::delete_many().filter(Column::Digest.is_in(digests.to_vec())).exec(db).await?;
        }
        let charged_at = reading.time;
        let rows = Vec::from_iter(reading.charges.0.iter().map(|(document, amount)| {
            let (meter, amount) = (self.0.clone(), amount.normalize().to_string());
            let digest = secret::digest(&format!("{meter} {amount} {document}"));
            Model { digest, meter, document: document.clone(), amount, charged_at }
                .into_active_model()
        }));
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let renew =
                OnConflict::column(Column::Digest).update_column(Column::ChargedAt).to_owned();
            Entity::insert_many(rows.to_vec())
                .on_conflict(renew)
                .exec_without_returning(db)
                .await?;
        }
        self.set_total(db, reading).await
    }

    async fn set_total(&self, db: &Conn, reading: &Reading) -> Result<()> {
        use meter::{Column, Entity, Model};
        let total = reading.reached.normalize().to_string();
        let row = Model { name: self.0.clone(), total, charged_at: reading.time };
        let replace = OnConflict::column(Column::Name)
            .update_columns([Column::Total, Column::ChargedAt])
            .to_owned();
        Entity::insert(row.into_active_model())
            .on_conflict(replace)
            .exec_without_returning(db)
            .await?;
        Ok(())
    }
}

fn number(text: &str) -> Result<Decimal> {
    text.parse().map_err(Error::internal)
}

/// Only reclaims space. A meter's total counts for a day, and holds charges up to a day older, so
/// those of three days ago are part of none.
pub(super) async fn forget_idle(db: &Conn) -> Result<()> {
    let cutoff = Utc::now().timestamp() - 3 * DAY;
    meter::Entity::delete_many().filter(meter::Column::ChargedAt.lt(cutoff)).exec(db).await?;
    charge::Entity::delete_many().filter(charge::Column::ChargedAt.lt(cutoff)).exec(db).await?;
    Ok(())
}
