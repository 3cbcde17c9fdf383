//! What commands tell the person who runs them.

use std::io::{self, Write};

use anyhow::{Error, anyhow};
use synapse_core::ErrorKind;

/// Standard output, whose reader may leave early, as `head` does. The command still goes on to its
/// end, so that its work is done and its exit code is true.
pub(crate) struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_unread(io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_unread(io::stdout().flush())
    }
}

/// It is no failure that nobody reads the rest.
pub(crate) fn unless_unread(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub(crate) fn warn<'a>(warnings: impl IntoIterator<Item = &'a String>) {
    for warning in warnings {
        eprintln!("Warning: {warning}");
    }
}

/// An operator, unlike a caller, is also told what the database or the system said.
pub(crate) fn describe(error: &Error) -> String {
    match error.downcast_ref::<synapse_core::Error>().and_then(|error| error.detail()) {
        Some(detail) => format!("{error:#}\nCause: {detail}"),
        None => format!("{error:#}"),
    }
}

/// Adds "Nothing was `done`" to the failure of a transaction, unless its commit may have happened.
pub(crate) fn nothing_was(done: &str, error: Error) -> Error {
    match error.downcast_ref::<synapse_core::Error>().map(|error| error.kind()) {
        Some(ErrorKind::Unconfirmed) => error,
        _ => anyhow!("Nothing was {done}.\n{}", describe(&error)),
    }
}
