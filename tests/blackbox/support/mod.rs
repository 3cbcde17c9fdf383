//! A throwaway site, and the agents and browsers that visit it.
//!
//! ```ignore
//! let site = TestSite::open().await;
//! let clerk = site.agent(CLERK);
//! clerk.refused("not_found", "get_doc", json!({"doctype": "Rental", "name": "R-3"})).await;
//! assert_eq!(site.log().len(), 1);
//! ```

mod agent;
mod browser;
mod database;
#[path = "../../common/fuzzer.rs"]
mod fuzzer;
mod mail;
mod port;
mod reply;
mod site;
#[path = "../../common/sites.rs"]
mod sites;
pub(crate) mod world;

pub(crate) use agent::Agent;
pub(crate) use browser::{Browser, Form};
pub(crate) use database::{Relay, new_database};
pub(crate) use fuzzer::Fuzzer;
pub(crate) use mail::MailServer;
pub(crate) use port::Port;
pub(crate) use reply::{Fetch, Reply};
pub(crate) use site::{PASSWORD, PATIENCE, TestSite, binary};
pub(crate) use sites::empty_database;
