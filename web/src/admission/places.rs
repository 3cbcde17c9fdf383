//! Counts the requests under way, in all and by whom.

use std::collections::HashMap;
use std::sync::Mutex;

use ipnet::IpNet;

use super::lock;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// Shows no credential.
    Stranger(Option<IpNet>),
    /// Shows one that is being checked. Strangers behind the same address cannot crowd it out.
    Claimant(Option<IpNet>),
    /// Is no known user, and keeps the server waiting: for its body, or to take its answer.
    Awaited(Option<IpNet>),
    User(String),
}

impl Holder {
    pub(super) fn user(&self) -> Option<&str> {
        match self {
            Self::User(name) => Some(name),
            Self::Stranger(_) | Self::Claimant(_) | Self::Awaited(_) => None,
        }
    }

    fn is_stranger(&self) -> bool {
        matches!(self, Self::Stranger(_) | Self::Awaited(_))
    }
}

pub(super) struct Places {
    most: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    in_all: usize,
    by_strangers: usize,
    by: HashMap<Holder, usize>,
}

impl Places {
    pub(super) fn new(most: usize) -> Self {
        Self { most, taken: Mutex::default() }
    }

    pub(super) fn take(&self, holder: &Holder) -> bool {
        let mut taken = lock(&self.taken);
        let has_room = taken.in_all < self.most && self.is_within_share(&taken, holder);
        if has_room {
            taken.add(holder);
        }
        has_room
    }

    /// Changes nothing if `to` has all its share already.
    pub(super) fn pass(&self, from: &Holder, to: &Holder) -> bool {
        let mut taken = lock(&self.taken);
        taken.remove(from);
        let has_room = self.is_within_share(&taken, to);
        taken.add(if has_room { to } else { from });
        has_room
    }

    pub(super) fn give_back(&self, holder: &Holder) {
        lock(&self.taken).remove(holder);
    }

    /// A share is a quarter. All strangers have one between them, and each address half of that.
    /// Places that a client can hold for as long as it likes are scarcer: an eighth.
    fn is_within_share(&self, taken: &Taken, holder: &Holder) -> bool {
        let (share, theirs) = (self.most.div_ceil(4), taken.by.get(holder).copied().unwrap_or(0));
        match holder {
            Holder::Stranger(_) => taken.by_strangers < share && theirs < share.div_ceil(2),
            Holder::Awaited(_) => taken.by_strangers < share && theirs < share.div_ceil(8),
            Holder::Claimant(_) | Holder::User(_) => theirs < share,
        }
    }
}

impl Taken {
    fn add(&mut self, holder: &Holder) {
        self.in_all += 1;
        self.by_strangers += usize::from(holder.is_stranger());
        match self.by.get_mut(holder) {
            Some(theirs) => *theirs += 1,
            None => _ = self.by.insert(holder.clone(), 1),
        }
    }

    fn remove(&mut self, holder: &Holder) {
        self.in_all -= 1;
        self.by_strangers -= usize::from(holder.is_stranger());
        match self.by.get_mut(holder) {
            Some(theirs) if *theirs > 1 => *theirs -= 1,
            _ => _ = self.by.remove(holder),
        }
    }
}
