//! Sending what is due. Every node looks, and a lease on each letter lets one of them send it.

use std::time::Duration;

use chrono::Utc;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::Configured;
use super::outbox::close;
use super::server::{Failure, PATIENCE, Server};
use super::table::{Column, Entity as Outbox, Model};
use crate::{Actor, Conn, ErrorKind, Result, Site, Tx};

/// Looking, rather than being told, also finds what a command or another node has queued.
const PAUSE: Duration = Duration::from_secs(1);
const LEASE: i64 = 4 * PATIENCE.as_secs() as i64;
/// After each failed attempt. The last repeats until the letter expires.
const MINUTES_TO_WAIT: [i64; 5] = [1, 2, 5, 15, 60];
/// The seconds between two messages with notices to one person.
const QUIET: i64 = 15 * 60;
/// How many notices one message stands for, and how many of them it spells out.
const MOST_NOTICES: u64 = 1000;
const MOST_SHOWN: usize = 20;

#[doc(hidden)]
impl Site {
    /// Sends the outbox's letters as they fall due, until the site is closing.
    pub async fn keep_sending_mail(self, system: Actor) {
        while !self.is_closing() {
            let sent = self.send_due_mail(&system).await;
            if let Some(error) = sent.err().filter(|it| it.kind() != ErrorKind::Busy) {
                tracing::warn!(%error, detail = error.detail(), "the outbox was not worked through");
            }
            let _ = tokio::time::timeout(PAUSE, self.closing()).await;
        }
    }

    async fn send_due_mail(&self, system: &Actor) -> Result<()> {
        system.require_system("send email")?;
        while !self.is_closing() {
            let configured = self.read().await?.settings::<Configured>().await?;
            let Some(server) = &configured.0 else { return Ok(()) };
            if due(Utc::now().timestamp()).one(self.db()).await?.is_none() {
                return Ok(());
            }
            let letters = self.transact(async |tx: &mut Tx| claim(tx).await).await?;
            if !letters.is_empty() {
                let (letters, outcome) = (&letters, &self.send_as_one(server, &letters).await);
                let record = async move |tx: &mut Tx| record(tx.db(), letters, outcome).await;
                self.transact(record).await?;
            }
        }
        Ok(())
    }

    async fn send_as_one(&self, server: &Server, letters: &[Model]) -> Result<(), Failure> {
        let open = |letter: &Model| self.vault().open(letter.text.as_deref().unwrap_or_default());
        let texts: Result<Vec<_>> = letters.iter().take(MOST_SHOWN).map(open).collect();
        let mut texts = texts.map_err(|_| Failure::new("Its stored text is damaged.", true))?;
        if letters.len() > MOST_SHOWN {
            texts.push(format!("And {} more: {}", letters.len() - MOST_SHOWN, self.public_url()));
        }
        let first = &letters[0];
        let subject = match letters.len() - 1 {
            0 => first.subject.clone(),
            others => format!("{} (and {others} more)", first.subject),
        };
        let sent = server.send(self, &first.id, &first.recipient, &subject, texts.join("\n\n"));
        sent.await.inspect_err(|failure| tracing::warn!(cause = failure.cause, "an email failed"))
    }
}

fn due(now: i64) -> Select<Outbox> {
    Outbox::find()
        .filter(Column::DueAt.lte(now))
        .filter(Column::LeasedUntil.lte(now))
        .order_by_asc(Column::DueAt)
        .order_by_asc(Column::Id)
}

fn is_among(letters: &[Model]) -> Expr {
    Column::Id.is_in(letters.iter().map(|letter| letter.id.as_str()))
}

/// Leases the letters of the next message. Gives none if the next one turned out not to be for now.
async fn claim(tx: &Tx) -> Result<Vec<Model>> {
    tx.hold("the outbox").await?;
    let (db, now) = (tx.db(), Utc::now().timestamp());
    let expired = close(Some("It expired before it could be sent."));
    expired.filter(Column::DueAt.lte(now)).filter(Column::ExpiresAt.lte(now)).exec(db).await?;
    let Some(next) = due(now).one(db).await? else { return Ok(Vec::new()) };

    let mut letters = vec![next.clone()];
    if next.is_notice {
        let theirs = |select: Select<Outbox>| {
            select.filter(Column::Recipient.eq(&next.recipient)).filter(Column::IsNotice.eq(true))
        };
        letters = theirs(due(now)).limit(MOST_NOTICES).all(db).await?;
        let latest = theirs(Outbox::find())
            .filter(Column::AttemptedAt.gt(now - QUIET))
            .filter(Column::Error.is_null())
            .filter(Column::Id.is_not_in(letters.iter().map(|letter| letter.id.as_str())))
            .order_by_desc(Column::AttemptedAt);
        if let Some(at) = latest.one(db).await?.and_then(|letter| letter.attempted_at) {
            let waiting = Outbox::update_many().filter(is_among(&letters));
            let later = waiting.col_expr(Column::DueAt, Expr::value(at + QUIET));
            later.filter(Column::DueAt.is_not_null()).exec(db).await?;
            return Ok(Vec::new());
        }
    }
    Outbox::update_many()
        .col_expr(Column::LeasedUntil, Expr::value(now + LEASE))
        .col_expr(Column::AttemptedAt, Expr::value(now))
        .col_expr(Column::Attempts, Expr::value(next.attempts + 1))
        .filter(is_among(&letters))
        .exec(db)
        .await?;
    Ok(letters)
}

async fn record(db: &Conn, letters: &[Model], outcome: &Result<(), Failure>) -> Result<()> {
    let now = Utc::now().timestamp();
    let update = match outcome {
        Ok(()) => close(None).col_expr(Column::SentAt, Expr::value(now)),
        Err(failure) if failure.is_final => close(Some(&failure.cause)),
        Err(failure) => {
            let earlier_attempts = (letters[0].attempts as usize).min(MINUTES_TO_WAIT.len() - 1);
            Outbox::update_many()
                .col_expr(Column::DueAt, Expr::value(now + 60 * MINUTES_TO_WAIT[earlier_attempts]))
                .col_expr(Column::LeasedUntil, Expr::value(0_i64))
                .col_expr(Column::Error, Expr::value(failure.cause.as_str()))
                // It may have been withdrawn meanwhile.
                .filter(Column::DueAt.is_not_null())
        }
    };
    update.filter(is_among(letters)).exec(db).await?;
    Ok(())
}
