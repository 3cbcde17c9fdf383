//! Synapse over HTTP: signing in, the OAuth server, the MCP transport, REST and the desk.
//!
//! | Module | Answers |
//! |---|---|
//! | `admission` | Is there room for one more request? |
//! | `sign_in` | Who is the person in this browser? |
//! | `oauth` | Which client may act for that person, and may it write? |
//! | `endpoint` | Whose token is this, and what does the message ask? |
//! | `rest` | Which call does this request of a Frappe client come to? |
//! | `transfer` | Which file does this single-use address stand for? |
//! | `desk` | What does that person see and do under `/app`? |
//! | `monitor` | What is the operator told of all this? |
//!
//! What an agent may then do is decided by [`synapse_mcp`]. No answer depends on what is kept
//! in memory between requests, so any node can give it.

mod admission;
mod cors;
mod desk;
mod download;
mod endpoint;
mod monitor;
mod oauth;
mod outage;
mod page;
mod request;
mod rest;
mod revocation;
mod server;
mod shared_runtime;
mod sign_in;
mod tables;
mod throttle;
mod transfer;
mod upkeep;

pub use endpoint::ENDPOINT_PATH;
pub use server::{Listeners, serve};
pub use upkeep::app;
