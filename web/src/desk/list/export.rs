//! Every document of a list, under its search and filters, as a file.

use synapse_core::ExportFormat;
use tokio::sync::Mutex;

use super::Listed;
use super::address::Address;
use crate::desk::{DeskResult, Visit, spreadsheet, urls};

const FORMAT: &str = "-format";

/// An export keeps one of the few reading connections until it is written, so they take turns.
static TURN: Mutex<()> = Mutex::const_new(());

/// The label and address of each format.
pub(super) fn choices(doctype: &str, address: &Address) -> [(&'static str, String); 3] {
    let path = format!("{}/-/export", urls::list(doctype));
    [("Excel", "xlsx"), ("CSV", "csv"), ("JSON", "json")].map(|(label, format)| {
        let mut pairs = address.with(|it| it.sort = None).pairs();
        pairs.push((FORMAT.to_owned(), format.to_owned()));
        (label, urls::with_query(&path, &pairs))
    })
}

pub(super) async fn send(visit: Visit) -> DeskResult {
    let listed = Listed::requested(&visit)?;
    let (doctype, asked) = (listed.meta.name.as_str(), visit.request.query_string());
    let format: ExportFormat = visit.parameter(FORMAT).as_deref().unwrap_or("csv").parse()?;
    let query = listed.query(&Address::parse(doctype, asked), &[]);
    let _turn = TURN.lock().await;
    let file = visit.tx.export(&visit.actor, &[doctype], &query, format).await?;
    spreadsheet::send(&format!("{doctype} {}", visit.tx.today()), format, file)
}
