//! One run of a script, from the side of its transaction.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{timeout, timeout_at};

use super::Capability;
use super::capability::{Capabilities, Declared};
use super::request::Server;
use super::sandbox::failure::Blame;
use super::sandbox::link::Link;
use super::sandbox::meter::Limits;
use super::sandbox::{self, Finished, Program, Task, Wanted};
use crate::{Actor, Error, ErrorKind, Json, Object, Result, Tx};

/// A script's write can set off a hook that is a script, and each holds a thread.
const DEEPEST: usize = 8;

/// How long past the deadline a call to the engine may take to end by itself.
const GRACE: Duration = Duration::from_millis(500);

tokio::task_local! {
    /// The script whose request is being answered: its limits, and how many others it is inside.
    static OUTER: (Limits, usize);
}

pub(super) struct Run<'a> {
    pub program: &'a Arc<Program>,
    pub capabilities: &'a Capabilities,
    pub actor: &'a Actor,
    pub variables: Object,
    pub wanted: Wanted,
    pub blame: Blame,
    pub seconds: u32,
    /// Whether `seconds` is for all such runs of the transaction together, as it is for those that
    /// a batch can repeat as tools. A hook's is its own, so that a long import does not starve it.
    pub shares_time: bool,
}

#[doc(hidden)]
impl Tx {
    /// Runs code that can call the actor's tools and nothing else, and gives its result.
    pub async fn run_script(&mut self, actor: &Actor, code: &str, args: Object) -> Result<Json> {
        let only_tools = Declared { capability: Capability::Tools, doctype: None };
        let run = Run {
            program: &Arc::new(Program::new(code)),
            capabilities: &Capabilities(vec![only_tools]),
            actor,
            variables: Object::from_iter([("args".to_owned(), args.into())]),
            wanted: Wanted { result: true, doc: false },
            blame: Blame { script: None, sees_more: false },
            seconds: self.site.options().script_seconds,
            shares_time: true,
        };
        Ok(run.start(self).await?.result)
    }
}

impl<'a> Run<'a> {
    pub(super) fn start(self, tx: &'a mut Tx) -> BoxFuture<'a, Result<Finished>> {
        Box::pin(self.serve(tx))
    }

    async fn serve(self, tx: &mut Tx) -> Result<Finished> {
        let Self { program, capabilities, actor, variables, wanted, blame, seconds, shares_time } =
            self;
        for declared in &capabilities.0 {
            let allowed = declared.capability.check_ceiling(tx.site.options());
            allowed.map_err(|error| blame.place(error, None))?;
        }
        let actor = &user_behind(tx, actor).await?;
        let spent = if shares_time { tx.script_time } else { Duration::ZERO };
        let (limits, depth, turn) = match OUTER.try_get() {
            Ok((_, depth)) if depth + 1 >= DEEPEST => {
                let message = format!("Scripts set each other off more than {DEEPEST} deep.");
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            }
            Ok((limits, depth)) => (limits, depth + 1, None),
            Err(_) => {
                let turn = match tx.script_turn.take() {
                    None => wait_for_turn(tx).await?,
                    taken => taken,
                };
                (limits(tx, seconds, spent), 0, turn)
            }
        };
        if depth == 0 && !spent.is_zero() && spent >= limits.time {
            return Err(out_of_shared_time(limits));
        }
        let cut_off = blame.place(limits.out_of_time(), None);
        let user = actor.user().cloned().ok_or_else(|| Error::internal("a script has no user"))?;
        let (requests, mut inbox) = mpsc::unbounded_channel();
        let link = Link { user, today: tx.today(), config: tx.config.clone(), requests };
        let server = Server { actor, capabilities, may_catch: program.may_catch() };
        let (program, task) = (program.clone(), Task { variables, wanted, limits, link, blame });
        let mut finished = sandbox::spawn(move || {
            let _turn = turn;
            program.execute(task)
        })?;

        let was_frozen = std::mem::replace(&mut tx.is_schema_frozen, true);
        let serving = async {
            loop {
                tokio::select! {
                    finished = &mut finished => return finished.map_err(Error::internal)?,
                    Some((request, reply)) = inbox.recv() => {
                        let answer = match Instant::now() < limits.deadline {
                            true => Box::pin(server.answer(tx, request)).await,
                            false => Err(limits.out_of_time()),
                        };
                        drop(reply.send(answer));
                    }
                }
            }
        };
        let serving = Box::pin(OUTER.scope((limits, depth), serving));
        let outcome = timeout_at((limits.deadline + GRACE).into(), serving).await;
        tx.is_schema_frozen = was_frozen;
        // A write may have been dropped half-way.
        tx.has_failed |= outcome.is_err();
        let outcome = outcome.unwrap_or(Err(cut_off));
        if !shares_time || depth > 0 {
            return outcome;
        }
        let left = limits.deadline.saturating_duration_since(Instant::now());
        tx.script_time = limits.time.saturating_sub(left);
        outcome.map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded if left.is_zero() && !spent.is_zero() => {
                out_of_shared_time(limits)
            }
            _ => error,
        })
    }
}

fn out_of_shared_time(limits: Limits) -> Error {
    let seconds = limits.time.as_secs_f32();
    let message = format!(
        "The scripts of this call have used up the {seconds} s that they share. Run fewer in one call."
    );
    Error::new(ErrorKind::LimitExceeded, message)
}

/// A script never inherits the system's rights from the write that set it off.
pub(super) async fn user_behind(tx: &Tx, actor: &Actor) -> Result<Actor> {
    match actor.behind() {
        Some(user) => Ok(user.clone()),
        None => (tx.user(actor.name()).await?.map(Actor::from))
            .ok_or_else(|| Error::internal("the user of a script is missing")),
    }
}

/// Only a script in a read waits. One in a transaction holds locks that those ahead of it may
/// need, and the database's connections already bound how many of those there are. One inside
/// another runs on that one's turn.
pub(crate) async fn wait_for_turn(tx: &Tx) -> Result<Option<OwnedSemaphorePermit>> {
    if tx.is_writable() || OUTER.try_get().is_ok() {
        return Ok(None);
    }
    let patience = Duration::from_secs(tx.site.options().script_seconds.into());
    match timeout(patience, tx.site.script_turns().acquire_owned()).await {
        Ok(turn) => turn.map(Some).map_err(Error::internal),
        Err(_) => Err(Error::new(
            ErrorKind::LimitExceeded,
            "Too many scripts are running. Nothing was changed; try again shortly.",
        )),
    }
}

fn limits(tx: &Tx, seconds: u32, spent: Duration) -> Limits {
    let options = tx.site.options();
    let mut time = Duration::from_secs(seconds.into());
    // It has to let go of the one writer before those who wait for it give up.
    if tx.is_writable() && !tx.dialect().has_concurrent_writers() {
        time = time.min(options.write_wait * 4 / 5);
    }
    Limits {
        time,
        deadline: Instant::now() + time.saturating_sub(spent),
        operations: options.script_operations,
        bytes: options.script_memory_bytes,
    }
}
