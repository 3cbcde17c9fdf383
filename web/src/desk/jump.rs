//! The documents that Ctrl+K offers. Pages and DocTypes it finds in the navigation.

use actix_web::HttpResponse;
use serde::Serialize;
use synapse_core::{ErrorKind, Result};

use super::{DeskResult, Visit, display, navigation, urls};

const MOST_MATCHES: u32 = 15;
const LONGEST_LABEL: usize = 140;

#[derive(Serialize)]
struct Match {
    label: String,
    detail: String,
    url: String,
}

impl Match {
    fn new(doctype: &str, name: &str, title: &str) -> Self {
        Self {
            label: display::shorten(title, LONGEST_LABEL),
            detail: if title == name { doctype.to_owned() } else { format!("{doctype} {name}") },
            url: urls::document(doctype, name),
        }
    }
}

pub(super) async fn search(visit: Visit) -> DeskResult {
    let text = visit.parameter("text").unwrap_or_default();
    let matches = match matches(&visit, &text).await {
        // What has been typed so far may be no search yet.
        Err(error) if error.kind() == ErrorKind::InvalidInput => Vec::new(),
        matches => matches?,
    };
    Ok(HttpResponse::Ok().json(matches))
}

async fn matches(visit: &Visit, text: &str) -> Result<Vec<Match>> {
    let Visit { tx, actor, .. } = visit;
    let found = tx.search(actor, text, &[], MOST_MATCHES).await?;
    let mut matches = Vec::new();
    // Logs and ledgers have no index, so only a whole name finds one.
    for meta in navigation::readable(visit).filter(|meta| meta.is_written_by_the_system()) {
        let name = tx.find(actor, &meta.name, text).await?;
        matches.extend(name.map(|name| Match::new(&meta.name, &name, &name)));
    }
    matches.extend(found.hits.iter().map(|hit| Match::new(&hit.doctype, &hit.name, &hit.title)));
    Ok(matches)
}
