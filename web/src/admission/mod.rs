//! Keeps what is under way within bounds, so that overload ends in 503 and not in a crash.
//!
//! A request takes one of the `places` as it arrives, or is refused at once. One that needs much
//! memory also waits briefly for its part of a `budget`. No one caller can take all of either.
//! The place and the buffers are held until the call has ended and its answer has left.

mod budget;
mod door;
mod places;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use actix_web::{HttpMessage, HttpRequest};
use ipnet::IpNet;
use synapse_core::SiteOptions;
use synapse_mcp::Caller;

use self::budget::Budget;
pub(crate) use self::budget::Room;
pub(crate) use self::door::admit;
use self::places::{Holder, Places};
use crate::outage::Outage;

/// The memory that comes with a place, and that an ordinary call stays below.
pub(crate) const FREE_BYTES: usize = 64 * 1024;

pub(crate) struct Admission {
    places: Places,
    /// Bodies and files as they travel. A slow client holds this.
    buffers: Budget,
    /// Bodies that wait for those. Uploads that only overlap fit in, and a flood is refused at once.
    line: Budget,
    /// What messages turn into once they are parsed. Only the server's own work holds this.
    workspace: Budget,
    patience: Duration,
}

impl Admission {
    pub(crate) fn new(options: &SiteOptions) -> Self {
        let message = options.max_body_bytes.max(SiteOptions::default().max_body_bytes);
        let buffers = options.max_file_bytes.max(message).saturating_mul(4);
        Self {
            places: Places::new(options.max_requests.get().into()),
            buffers: Budget::new(buffers),
            line: Budget::new(buffers.saturating_mul(2)),
            workspace: Budget::new(message.saturating_mul(32)),
            patience: options.write_wait,
        }
    }
}

/// All that one request holds.
pub(crate) struct Place {
    admission: Arc<Admission>,
    /// Where it came from.
    network: Option<IpNet>,
    held: Mutex<Held>,
}

struct Held {
    holder: Holder,
    buffers: Vec<Room>,
    workspace: Option<Room>,
}

impl Place {
    fn take(admission: &Arc<Admission>, network: Option<IpNet>, holder: Holder) -> Option<Self> {
        admission.places.take(&holder).then(|| Self {
            admission: admission.clone(),
            network,
            held: Mutex::new(Held { holder, buffers: Vec::new(), workspace: None }),
        })
    }

    pub(crate) fn of(request: &HttpRequest) -> Arc<Self> {
        let place = request.extensions().get::<Arc<Self>>().cloned();
        place.expect("every request but the health check has a place")
    }

    /// Counts the request as this user's from now on.
    pub(crate) fn give_to(&self, user: &str) -> Result<(), Outage> {
        self.pass_to(Holder::User(user.to_owned()))
    }

    /// The same for an agent, whose call goes on, and so keeps the place, if its client leaves.
    pub(crate) fn give_to_agent(self: Arc<Self>, caller: Caller) -> Result<Caller, Outage> {
        self.give_to(caller.user()).map(|()| caller.keeping(self))
    }

    /// Comes before any wait for the client. A credential that is unchecked by then earns nothing.
    pub(crate) fn await_client(&self) -> Result<(), Outage> {
        if self.is_a_users() { Ok(()) } else { self.pass_to(Holder::Awaited(self.network)) }
    }

    /// Comes once the body is there. With too many of its address at work, it stays as it is counted.
    pub(crate) fn resume(&self) {
        if !self.is_a_users() {
            self.pass_to(Holder::Stranger(self.network)).ok();
        }
    }

    pub(crate) fn is_a_users(&self) -> bool {
        self.held().holder.user().is_some()
    }

    /// How long the request may wait for room.
    pub(crate) fn patience(&self) -> Duration {
        self.admission.patience
    }

    /// Waits for room for a body or a file of up to `bytes`, which is [kept](Self::keep) once its
    /// size is known.
    pub(crate) async fn buffer(&self, bytes: usize) -> Result<Room, Outage> {
        self.reserve(&self.admission.buffers, bytes).await
    }

    /// The same for a request's body, unless too many are waiting already.
    pub(crate) async fn buffer_in_line(&self, bytes: usize) -> Result<Room, Outage> {
        let _in_line = self.admission.line.try_reserve(self.user(), bytes).ok_or(Outage::Busy)?;
        self.buffer(bytes).await
    }

    pub(crate) fn keep(&self, mut room: Room, bytes: usize) {
        room.shrink_to(bytes);
        self.held().buffers.push(room);
    }

    /// Waits for room in which to parse a message and act on it.
    pub(crate) async fn make_workspace(&self, bytes: usize) -> Result<(), Outage> {
        if bytes > FREE_BYTES {
            let room = self.reserve(&self.admission.workspace, bytes).await?;
            self.held().workspace = Some(room);
        }
        Ok(())
    }

    fn leave_workspace(&self) {
        self.held().workspace = None;
    }

    async fn reserve(&self, budget: &Budget, bytes: usize) -> Result<Room, Outage> {
        let room = tokio::time::timeout(self.patience(), budget.reserve(self.user(), bytes));
        room.await.ok().flatten().ok_or(Outage::Busy)
    }

    fn user(&self) -> Option<String> {
        self.held().holder.user().map(str::to_owned)
    }

    fn pass_to(&self, holder: Holder) -> Result<(), Outage> {
        let mut held = self.held();
        if !self.admission.places.pass(&held.holder, &holder) {
            return Err(Outage::Busy);
        }
        held.holder = holder;
        Ok(())
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        lock(&self.held)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.admission.places.give_back(&self.held().holder);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
