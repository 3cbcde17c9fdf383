//! The one gate. Every call is checked, run and logged here, and none is answered without its row.

mod ending;
mod gate;
mod host;
mod keys;
mod outside;
mod rate;
mod size;
mod stored;
mod write;

use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use synapse_core::{Error, ErrorKind, Json, Origin, Result, Tx};

pub use self::ending::Answer;
pub(crate) use self::ending::Ending;
pub(crate) use self::host::Host;
pub(crate) use self::keys::{First, Key, forget_old_keys};
pub(crate) use self::rate::Rates;
pub(crate) use self::size::{MOST_BYTES, forget_old_parts, read_part, size_of};
pub(crate) use self::stored::Stored;
pub(crate) use self::write::Trial;
use crate::log::{self, Entry};
use crate::tool::{Call, Effect, Prepared, Work};
use crate::{Agents, Caller, EndedCall, ToolSpec};

impl Agents {
    /// The tools that the caller's switches, scope and profiles leave them, in a stable order.
    pub async fn list_tools(&self, caller: &Caller) -> Result<Vec<Arc<ToolSpec>>> {
        let tx = self.read_for(caller).await?;
        // A client keeps the list, so one that connects during a pause must not get an empty one.
        let caller = caller.unpaused();
        Ok(gate::offered(&tx, &caller).map(|tool| tool.as_offered(&caller.grants)).collect())
    }

    /// Fails only where no row could be logged, and then nothing was changed unless the error is
    /// `Unconfirmed`. The call is finished and logged even if the client has gone.
    pub async fn call(
        &self,
        caller: Caller,
        address: Option<IpAddr>,
        tool: String,
        arguments: Json,
    ) -> Result<Answer> {
        self.carry_out(Entry::begin(caller, address, &tool, arguments)).await
    }

    /// The same for a program rather than a model: it also reaches the tools that MCP does not
    /// list, and its result is never cut.
    pub async fn call_unlisted(
        &self,
        caller: Caller,
        address: Option<IpAddr>,
        tool: String,
        arguments: Json,
    ) -> Result<Answer> {
        self.carry_out(Entry::begin_unlisted(caller, address, &tool, arguments)).await
    }

    async fn carry_out(&self, entry: Entry) -> Result<Answer> {
        self.counter.note_call(self);
        let (agents, is_brief) = (self.clone(), entry.tool.as_ref().is_some_and(|it| it.is_brief));
        let call = async move {
            let answer = agents.dispatch(&entry).await;
            agents.report(&entry, answer.as_ref().ok());
            answer
        };
        match is_brief {
            true => self.site.see_through(Box::pin(call)).await,
            false => self.site.spawn(call).await.map_err(Error::internal)?,
        }
    }

    fn report(&self, entry: &Entry, answer: Option<&Answer>) {
        let Some(observer) = &self.observer else { return };
        observer(&EndedCall {
            id: &entry.id,
            user: &entry.caller.grants.user.name,
            tool: entry.tool.as_ref().map(|_| entry.tool_name.as_str()),
            outcome: answer.map_or("unanswered", |answer| answer.outcome),
            duration: entry.started.elapsed(),
        });
    }

    async fn dispatch(&self, entry: &Entry) -> Result<Answer> {
        let mut reader = self.read_for(&entry.caller).await?;
        let host = Host::new(self, entry);
        let ending = match self.admit_call(&reader, entry).await {
            Ok(Prepared::Inside(work)) => self.perform(&mut reader, entry, &host, work).await,
            Ok(Prepared::Outside(request)) => Box::pin(self.send(&reader, entry, request)).await,
            Err(error) => Err(error),
        };
        let ending = ending.unwrap_or_else(|error| host.failure(error));
        if let Err(error) = &ending.outcome
            && error.kind() == ErrorKind::Internal
        {
            tracing::error!(call = entry.id, detail = error.detail(), "a tool failed");
        }
        if !ending.is_logged {
            // After a commit that is in doubt, the call's row may be there already.
            if let Err(error) = &ending.outcome
                && matches!(error.kind(), ErrorKind::Busy | ErrorKind::Unconfirmed)
            {
                return Err(error.clone());
            }
            // Any transaction has been rolled back by now, so the row commits on its own.
            let rows = ending.rows(&mut reader, &self.system, entry, &host)?;
            log::append(&reader, &self.system, rows).await?;
        }
        let mut answer = ending.answer(entry);
        if entry.is_for_model && answer.text().get().len() > MOST_BYTES {
            Box::pin(self.fit(entry, answer.body_mut())).await;
        }
        Ok(answer)
    }

    async fn admit_call(&self, tx: &Tx, entry: &Entry) -> Result<Prepared> {
        entry.caller.grants.check_enabled()?;
        self.rates.admit(tx, &self.system, &entry.caller).await?;
        gate::check(tx, entry)
    }

    /// Takes a transaction only for a call that needs one.
    async fn perform(
        &self,
        reader: &mut Tx,
        entry: &Entry,
        host: &Arc<Host>,
        work: Work,
    ) -> Result<Ending> {
        let may_only_read = entry.has_effect(Effect::Composes)
            && !entry.controls.dry_run
            && entry.controls.idempotency_key.is_none();
        if entry.has_effect(Effect::Reads) || may_only_read {
            let mut outcome = self.run(reader, entry, host, work).await;
            while outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Internal)
                && !host.needs_a_transaction()
                && Box::pin(reader.catch_up()).await?
                && let Prepared::Inside(work) = gate::check(reader, entry)?
            {
                host.forget();
                outcome = self.run(reader, entry, host, work).await;
            }
            if !host.needs_a_transaction() {
                return outcome.map(|result| Ending::of(Ok(result)));
            }
        }
        Box::pin(self.write(reader, entry, host)).await
    }

    async fn run(&self, tx: &mut Tx, entry: &Entry, host: &Arc<Host>, work: Work) -> Result<Json> {
        let origin = Origin {
            client: entry.caller.client.clone(),
            call_id: entry.id.clone(),
            reason: entry.controls.reason.clone(),
        };
        let actor = entry.caller.actor().within(origin, host.clone());
        let (caller, is_for_model) = (&entry.caller, entry.is_for_model);
        let running = work(Call { tx, actor: &actor, caller, agents: self, host, is_for_model });
        // An app's hook may panic, and that call needs its row as much as any.
        let outcome = AssertUnwindSafe(running).catch_unwind().await;
        host.check_unbroken()?;
        outcome.unwrap_or_else(|_| Err(Error::internal("the tool panicked")))
    }
}
