//! Memory that requests take turns with, in the order in which they ask.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::lock;

pub(super) struct Budget {
    all: Arc<Semaphore>,
    /// In KiB, as all permits are. It is half of the budget.
    share: u32,
    /// By user. Strangers have one between them.
    shares: Mutex<HashMap<Option<String>, Weak<Semaphore>>>,
}

/// Part of a budget, and as much of one user's share.
pub(crate) struct Room([OwnedSemaphorePermit; 2]);

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        let share = kibibytes(bytes) / 2;
        Self { all: Arc::new(Semaphore::new(2 * share as usize)), share, shares: Mutex::default() }
    }

    /// The share comes first, so that a user's backlog waits there and not ahead of other users.
    /// A request for more than a share gets all of it.
    pub(super) async fn reserve(&self, user: Option<String>, bytes: usize) -> Option<Room> {
        let wanted = kibibytes(bytes).min(self.share);
        let of_share = self.share_of(user).acquire_many_owned(wanted).await.ok()?;
        Some(Room([of_share, self.all.clone().acquire_many_owned(wanted).await.ok()?]))
    }

    /// Nothing unless there is room now.
    pub(super) fn try_reserve(&self, user: Option<String>, bytes: usize) -> Option<Room> {
        let wanted = kibibytes(bytes).min(self.share);
        let of_share = self.share_of(user).try_acquire_many_owned(wanted).ok()?;
        Some(Room([of_share, self.all.clone().try_acquire_many_owned(wanted).ok()?]))
    }

    fn share_of(&self, user: Option<String>) -> Arc<Semaphore> {
        let mut shares = lock(&self.shares);
        shares.get(&user).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Arc::new(Semaphore::new(self.share as usize));
            shares.retain(|_, share| share.strong_count() > 0);
            shares.insert(user, Arc::downgrade(&share));
            share
        })
    }
}

impl Room {
    pub(super) fn shrink_to(&mut self, bytes: usize) {
        for permit in &mut self.0 {
            drop(permit.split(permit.num_permits().saturating_sub(kibibytes(bytes) as usize)));
        }
    }
}

fn kibibytes(bytes: usize) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}
