//! The one error type. Each surface renders its kinds once.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, field name, filter or value is malformed.
    InvalidInput,
    /// The actor's ceiling forbids it.
    NotGranted,
    /// The user's own permissions forbid it.
    NotPermitted,
    /// It does not exist, or the actor may not know that it does.
    NotFound,
    /// A validation, hook or docstatus rule refused the document.
    InvalidDocument,
    /// An expectation does not hold, or a name or unique value is taken.
    Conflict,
    LimitExceeded,
    /// The work was rolled back, and waits for a person's decision.
    Held,
    /// The database cannot take the work now. Nothing was written, and a retry may succeed.
    Busy,
    /// The database was lost during a commit, which may or may not have taken effect.
    Unconfirmed,
    Internal,
}

/// Displays as a sentence that is safe to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    detail: Option<String>,
    is_retryable: bool,
    is_harmless: bool,
    /// Empty unless some part of the message has a place in a document.
    faults: Vec<Fault>,
}

/// One thing that is wrong with a document, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// A table, and the index from 0 of one of its rows.
    pub row: Option<(String, usize)>,
    pub field: Option<String>,
    pub problem: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            detail: None,
            is_retryable: false,
            is_harmless: false,
            faults: Vec::new(),
        }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// Refuses a document. This is the error for hooks to return.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidDocument, message)
    }

    pub fn not_permitted(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotPermitted, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn past_limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::LimitExceeded, message)
    }

    /// A fault of the site. `detail` is for its operator, and is never displayed.
    pub fn internal(detail: impl Display) -> Self {
        Self::new(ErrorKind::Internal, "The site had an internal fault, and changed nothing.")
            .with_detail(detail)
    }

    pub(crate) fn busy() -> Self {
        Self::new(ErrorKind::Busy, "The database is busy. Nothing was changed; try again shortly.")
    }

    pub(crate) fn with_detail(mut self, detail: impl Display) -> Self {
        self.detail = Some(detail.to_string());
        self
    }

    /// Marks a failure that the same transaction may well not meet again.
    pub(crate) fn retryable(self) -> Self {
        Self { is_retryable: true, ..self }
    }

    pub(crate) fn is_retryable(&self) -> bool {
        self.is_retryable
    }

    /// Marks the failure of a request that is known to have had no effect in the other system.
    #[doc(hidden)]
    pub fn harmless(self) -> Self {
        Self { is_harmless: true, ..self }
    }

    #[doc(hidden)]
    pub fn is_harmless(&self) -> bool {
        self.is_harmless
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the driver or system said. It may hold anything, so only operators see it.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    /// All that the message says, as parts that a form can put beside its fields.
    pub fn faults(&self) -> Vec<Fault> {
        if !self.faults.is_empty() {
            return self.faults.clone();
        }
        let unplaced = |line: &str| Fault { row: None, field: None, problem: line.to_owned() };
        self.message.lines().map(unplaced).collect()
    }

    /// Lays the error on a field of the document, or of the row, that is being written.
    pub fn on(self, field: &str) -> Self {
        let mut faults = self.faults();
        faults.iter_mut().for_each(|fault| fault.field = Some(field.to_owned()));
        Self { faults, ..self.at(field) }
    }

    /// Lays the error on the row of `table` at `index`, counted from 0.
    pub fn in_row(self, table: &str, index: usize) -> Self {
        let mut faults = self.faults();
        faults.iter_mut().for_each(|fault| fault.row = Some((table.to_owned(), index)));
        Self { faults, ..self.at(format_args!("{table} row {}", index + 1)) }
    }

    /// For a message that sums several errors up in one sentence.
    pub(crate) fn made_of(self, parts: &[Self]) -> Self {
        Self { faults: parts.iter().flat_map(Self::faults).collect(), ..self }
    }

    /// Says where else the error arose, in front of each line of its message.
    pub fn at(mut self, place: impl Display) -> Self {
        let lines: Vec<_> = self.message.lines().map(|line| format!("{place}: {line}")).collect();
        self.message = lines.join("\n");
        self.made_of(&[])
    }
}

/// Gathers errors, so that one answer can name them all.
#[derive(Default)]
pub(crate) struct Faults(Vec<Error>);

impl Faults {
    const MOST_LISTED: usize = 50;

    pub(crate) fn push(&mut self, error: Error) {
        self.0.push(error);
    }

    pub(crate) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Whether looking for more is wasted work, which a huge request could make last for seconds.
    pub(crate) fn is_full(&self) -> bool {
        self.0.len() > Self::MOST_LISTED
    }

    /// Fails with every message, under the kind of the first.
    pub(crate) fn finish(self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let mut all = self.0.iter().flat_map(|error| error.message.lines());
        let mut lines: Vec<_> = all.by_ref().take(Self::MOST_LISTED).collect();
        lines.extend(all.next().map(|_| "And more."));
        let listed = &self.0[..self.0.len().min(Self::MOST_LISTED)];
        Err(Error { message: lines.join("\n"), ..first.clone() }.made_of(listed))
    }
}
