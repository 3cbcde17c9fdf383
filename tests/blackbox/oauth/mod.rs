//! Signing in and the OAuth server, in the order in which a client meets them.

mod authorization;
mod client;
mod code;
mod cors;
mod discovery;
mod fuzz;
mod in_the_desk;
mod libraries;
mod login;
mod metadata_document;
mod refresh;
mod registration;
mod revocation;
mod transfers;
mod two_factor;
