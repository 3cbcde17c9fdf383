//! The fault harness: agents keep books while something goes wrong, and then the books are checked
//! against what the agents sent and were told. See docs/reliability.md.
//!
//! ```ignore
//! let mut site = TestSite::missing();
//! company::found(&site, &empty_database());
//! site.start("serve").await;
//! let traffic = Traffic::start(&[&site], Manners::Polite);
//! // Anything may happen here that leaves the company's invoices and payments to its agents.
//! traffic.goes_on().await;
//! traffic.finish(&mut site).await.assert_kept(&site, "what happened", 1).await;
//! ```

mod books;
mod check;
pub(crate) mod company;
mod courier;
mod damage;
mod database_server;
mod journal;
mod limits;
mod scenarios;
mod small_disk;
mod stories;
mod traffic;
mod worker;

pub(crate) use courier::Manners;
pub(crate) use traffic::Traffic;

/// A number from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn seed() -> u64 {
    setting("FAULT_SEED", 1)
}
