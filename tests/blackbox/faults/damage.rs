//! The check itself must be able to fail.

use sea_orm::{ConnectionTrait, TransactionTrait};

use super::books::{Books, statement};
use super::check::Finding::{self, *};
use super::check::verify_chain;
use super::{Manners, Traffic, company};
use crate::support::{TestSite, empty_database};

/// Statements, and what they must be reported as.
const DAMAGE: &[(&str, Finding)] = &[
    (r#"DELETE FROM "tabSales Invoice" WHERE docstatus = 2"#, LostWrite),
    (r#"DELETE FROM "tabCustom Field""#, LostWrite),
    (r#"DELETE FROM "tabSales Invoice Item" WHERE idx = 2"#, PartialWrite),
    (r#"UPDATE "tabSales Invoice" SET grand_total = 1 WHERE name <> 'SHARED'"#, PartialWrite),
    (r#"UPDATE "tabSales Invoice" SET outstanding_amount = 1 WHERE name = 'SHARED'"#, PartialWrite),
    (r#"DELETE FROM "tabGL Entry" WHERE voucher_type = 'Payment Entry'"#, PartialWrite),
    // The second step of a batch.
    (r#"UPDATE "tabPayment Entry" SET docstatus = 0"#, PartialWrite),
    (r#"UPDATE "tabCustomer" SET grade = NULL WHERE name = 'Kiosk 9'"#, PartialWrite),
    (r#"DELETE FROM "tabGL Entry" WHERE account = 'Sales - TW'"#, UnbalancedLedger),
    (
        r#"UPDATE "tabSynapse Log" SET stated_reason = NULL WHERE tool = 'submit_doc'"#,
        UnloggedChange,
    ),
    (r#"DELETE FROM "tabSynapse Log" WHERE parent_call IS NOT NULL"#, UnloggedChange),
    (r#"UPDATE "tabPayment Entry" SET reference_no = 'a stranger'"#, UnloggedChange),
    (r#"DELETE FROM "tabSynapse Log" WHERE kind = 'Read'"#, UnloggedAnswer),
    (r#"UPDATE "tabSynapse Log" SET replay_of = NULL"#, AppliedTwice),
    (r#"UPDATE "tabSynapse Log" SET chain_position = NULL WHERE chain_position = 3"#, UnlinkedRow),
];

#[tokio::test(flavor = "multi_thread")]
async fn each_kind_of_damage_is_found_and_named() {
    let mut site = TestSite::missing();
    company::found(&site, &empty_database());
    site.start("serve").await;
    let traffic = Traffic::start(&[&site], Manners::Polite);
    traffic.writes(100).await;
    let journal = traffic.finish(&mut site).await;
    journal.assert_kept(&site, "no fault", 0).await;

    let database = site.database().await;
    for (sql, expected) in DAMAGE {
        let damaged = database.begin().await.unwrap();
        damaged.execute_raw(statement(&damaged, sql)).await.expect(sql);
        let findings = journal.compare(&Books::read(&damaged).await);
        assert!(findings.iter().any(|(found, _)| found == expected), "{sql}: {findings:#?}");
        damaged.rollback().await.unwrap();
    }

    // The command sees only what is committed.
    let damaged = database.begin().await.unwrap();
    let sql = r#"UPDATE "tabSynapse Log" SET client = 'someone else' WHERE chain_position = 3"#;
    damaged.execute_raw(statement(&damaged, sql)).await.unwrap();
    let books = Books::read(&damaged).await;
    damaged.commit().await.unwrap();
    assert!(matches!(verify_chain(&site, &books), Some((BrokenChain, _))));
}
