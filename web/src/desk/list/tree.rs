//! A tree's documents, each under the nearest ancestor that the user may read.

use askama::Template;
use serde_json::json;
use synapse_core::{Query, Row};

use super::address::Address;
use super::{Actions, Listed};
use crate::desk::{DeskError, DeskResult, Frame, Visit, urls};

const NODES_PER_PAGE: usize = 1000;

#[derive(Template)]
#[template(path = "desk/list/tree.html")]
struct TreeView {
    frame: Frame,
    actions: Actions,
    nodes: Vec<Node>,
    next_url: Option<String>,
}

/// Nodes come in reading order, so the template opens and closes its lists without recursion.
struct Node {
    title: String,
    url: String,
    is_group: bool,
    add_url: Option<String>,
    has_children: bool,
    /// How many of its ancestors it is the last descendant of.
    closes: usize,
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    let listed = Listed::requested(&visit)?;
    let meta = &*listed.meta;
    let parent = meta.tree_parent().ok_or_else(DeskError::not_found)?;
    let whole = Address::parse(&meta.name, "");
    let actions = Actions { is_tree_shown: true, ..Actions::new(&visit, meta, &whole) };
    let from = visit.parameter("from").unwrap_or_else(|| "0".into());

    let (title, group) = (listed.title_field(), listed.field("is_group"));
    let optional = title.into_iter().chain(group).map(|field| field.name.as_str());
    let fields: Vec<_> = optional.chain(["name", "lft", "rgt"]).collect();
    // What ends after `from` is what starts there or later, and the ancestors that it needs.
    let query = Query {
        order_by: Some("lft".into()),
        limit: Some(NODES_PER_PAGE as u32 + 1),
        ..Query::new(json!([["rgt", ">", from]]), &fields)
    };
    let mut rows = visit.tx.list(&visit.actor, &meta.name, &query).await?.rows;
    let next = rows.split_off(rows.len().min(NODES_PER_PAGE)).pop();

    let bound = |row: &Row, side| row.get(side).as_int().unwrap_or_default();
    let mut open_until = Vec::new();
    let mut nodes = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let following = rows.get(at + 1).map_or(i64::MAX, |row| bound(row, "lft"));
        let has_children = following < bound(row, "rgt");
        open_until.extend(has_children.then(|| bound(row, "rgt")));
        let name = row.get("name").as_text().unwrap_or_default();
        let is_group = has_children || row.get("is_group").is_set();
        let add_url = actions.new_url.as_ref().filter(|_| is_group || group.is_none());
        let add_url = add_url.filter(|_| listed.access.can_write(parent));
        nodes.push(Node {
            title: title.and_then(|field| row.get(&field.name).as_text()).unwrap_or(name).into(),
            url: urls::document(&meta.name, name),
            is_group,
            add_url: add_url.map(|url| urls::with_query(url, &[(&parent.name, name)])),
            has_children,
            closes: std::iter::from_fn(|| open_until.pop_if(|end| *end < following)).count(),
        });
    }
    let next_url =
        next.map(|row| format!("{}?from={}", urls::tree(&meta.name), bound(&row, "lft")));
    Ok(visit.render(&TreeView { frame: visit.frame(&meta.name), actions, nodes, next_url }))
}
