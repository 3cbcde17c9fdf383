//! One page of a list.

use actix_web::HttpResponse;
use askama::Template;
use synapse_core::{ErrorKind, Query, Result};

use super::address::{Address, PAGE_SIZES};
use super::bulk::Bulk;
use super::columns::{Columns, Heading, Line};
use super::toolbar::Toolbar;
use super::{Actions, Listed};
use crate::desk::{DeskResult, Frame, Visit, display, refusal, urls};

#[derive(Template)]
#[template(path = "desk/list/page.html")]
struct ListView {
    frame: Frame,
    actions: Actions,
    address: Address,
    toolbar: Toolbar,
    headings: Vec<Heading>,
    found: Found,
    bulk: Vec<Bulk>,
    /// Why the engine would not run the query.
    problem: Option<String>,
}

#[derive(Default)]
struct Found {
    lines: Vec<Line>,
    total: i64,
    has_more: bool,
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    let listed = Listed::requested(&visit)?;
    let meta = &*listed.meta;
    if meta.is_single {
        return Ok(visit.redirect(&urls::document(&meta.name, &meta.name)));
    }
    let address = Address::parse(&meta.name, visit.request.query_string());
    if address.is_from_form {
        return Ok(visit.redirect(&address.url()));
    }
    let mut columns = Columns::choose(&visit, &listed).await?;
    let mut found = find(&visit, &listed, &columns, &address).await;
    // A few huge texts must not close the list, which is the way to the documents that have them.
    if found.as_ref().is_err_and(|error| error.kind() == ErrorKind::LimitExceeded) {
        columns.keep_brief(&listed);
        found = find(&visit, &listed, &columns, &address).await;
    }
    // A filter that is refused stays on the page, where it can be mended or removed.
    let (response, found, problem) = match found {
        Ok(found) => (HttpResponse::Ok(), found, None),
        Err(error) => {
            let (_, problem) = refusal(error)?;
            (HttpResponse::UnprocessableEntity(), Found::default(), Some(problem))
        }
    };
    // The page is past the end, as after deleting all that was on it.
    let last_page = (found.total.unsigned_abs().div_ceil(address.size.into()).max(1)).try_into();
    if let Ok(last_page) = last_page
        && address.page > last_page
    {
        return Ok(visit.redirect(&address.with(|it| it.page = last_page).url()));
    }
    let view = ListView {
        frame: visit.frame(&meta.name),
        actions: Actions::new(&visit, meta, &address),
        toolbar: Toolbar::new(&visit, &listed, &address),
        headings: columns.headings(&address),
        bulk: Bulk::offered(&visit, meta, columns.has_workflow),
        address,
        found,
        problem,
    };
    Ok(visit.render_as(response, &view))
}

async fn find(
    visit: &Visit,
    listed: &Listed,
    columns: &Columns<'_>,
    address: &Address,
) -> Result<Found> {
    let query = Query {
        order_by: address.order_by(),
        limit: Some(address.size),
        start: address.start(),
        ..listed.query(address, &columns.field_names())
    };
    let (tx, doctype) = (&visit.tx, &listed.meta.name);
    let page = tx.list(&visit.actor, doctype, &query).await?;
    // The last page tells the total, which spares a search with few matches a second scan.
    let total = if page.has_more || page.rows.is_empty() && query.start > 0 {
        tx.count(&visit.actor, doctype, &query).await?
    } else {
        i64::from(query.start) + page.rows.len() as i64
    };
    let lines = page.rows.iter().map(|row| columns.line(address, row, visit.format()));
    Ok(Found { lines: lines.collect(), total, has_more: page.has_more })
}

impl ListView {
    fn range(&self) -> String {
        let (start, shown) = (u64::from(self.address.start()), self.found.lines.len() as u64);
        let (first, last) = (display::count(start + 1), display::count(start + shown));
        format!("{first}–{last} of {}", display::count(self.found.total))
    }

    fn bulk_url(&self) -> String {
        urls::with_query(&format!("{}/-/bulk", self.actions.list_url), &self.address.pairs())
    }

    fn previous_url(&self) -> Option<String> {
        let page = self.address.page;
        (page > 1).then(|| self.address.with(|it| it.page = page - 1).url())
    }

    fn next_url(&self) -> Option<String> {
        let page = self.address.page.saturating_add(1);
        self.found.has_more.then(|| self.address.with(|it| it.page = page).url())
    }

    fn sizes(&self) -> [(u32, String); 3] {
        PAGE_SIZES.map(|size| (size, self.address.with(|it| it.size = size).url()))
    }
}
