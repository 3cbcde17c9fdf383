//! One road, taken once with a deal of its own.

use synapse_core::Query;
use synapse_mcp::{Decision, Direction};

use super::roads::{Does, Road};
use crate::support::*;

pub(super) struct Trip<'a> {
    pub road: &'a Road,
    /// What `@` stands for. No such number is part of another.
    pub number: String,
    /// The answer to the road's earlier call.
    earlier: Json,
}

impl<'a> Trip<'a> {
    pub(super) fn new(road: &'a Road, number: usize) -> Self {
        Self { road, number: format!("{number:04}x"), earlier: Json::Null }
    }

    pub(super) fn fixtures(&self) -> Vec<Json> {
        let names = |doctype: &str| self.road.arguments["doctype"] == doctype;
        let deal = json!({
            "doctype": if names("Case") { "Case" } else { "Deal" }, "name": "D@", "figure": "hush@",
            "docstatus": self.road.docstatus, "lines": [{"name": "R@", "figure": "hush@"}],
        });
        let memo = names("Memo").then(|| json!({"doctype": "Memo", "name": "M@", "deal": "D@"}));
        [deal].iter().chain(&memo).map(|doc| replaced(doc, "@", &self.number)).collect()
    }

    pub(super) async fn prepare(&mut self, shop: &Workshop, agent: &Agent<'_>) {
        let Some((tool, arguments)) = &self.road.earlier else { return };
        if self.road.tool == "download_file" {
            let deal = format!("D{}", self.number);
            let attaching = shop.site.transact(async |tx| {
                tx.attach(&shop.system, "Deal", &deal, None, "a.bin", &[0]).await
            });
            attaching.await.unwrap();
        }
        self.earlier = agent.call(tool, replaced(arguments, "@", &self.number)).await;
        match self.earlier["change_request"].as_str() {
            Some(request) if self.road.does == Does::Recalls => {
                let person = shop.person(OWNER).await;
                shop.agents.decide(&person, request, Decision::Approve, "").await.unwrap();
            }
            Some(_) => {}
            None => assert_eq!(self.earlier["success"], true, "{}", self.earlier),
        }
    }

    pub(super) async fn take(&self, shop: &Workshop, agent: &Agent<'_>) -> Json {
        self.take_with(shop, agent, ("@", "@")).await
    }

    /// The answer where one text in the arguments is another, put back into the usual words.
    pub(super) async fn take_with(
        &self,
        shop: &Workshop,
        agent: &Agent<'_>,
        (usual, other): (&str, &str),
    ) -> Json {
        let mut arguments =
            replaced(&replaced(&self.road.arguments, usual, other), "@", &self.number);
        for (key, value) in self.earlier.as_object().into_iter().flatten() {
            arguments =
                replaced(&arguments, &format!("${key}"), value.as_str().unwrap_or_default());
        }
        let (agents, caller) = (&shop.agents, agent.admitted().await.unwrap());
        let claim = async |direction| {
            let secret = arguments.as_str().unwrap().rsplit('/').next().unwrap();
            agents.find_transfer(direction, secret).await.unwrap().unwrap()
        };
        let answer = match self.road.tool {
            "download_file" => {
                let transfer = claim(Direction::Download).await;
                agents.download(caller, None, transfer).await.map(|(answer, _)| answer)
            }
            "upload_file" | "upload_sheet" => {
                agents.upload(caller, None, claim(Direction::Upload).await, Ok(vec![0])).await
            }
            tool if tool.starts_with("rest_") => {
                agents.call_unlisted(caller, None, tool.into(), arguments).await
            }
            tool => agents.call(caller, None, tool.into(), arguments).await,
        };
        let body = without_call_ids(answer.unwrap().body);
        replaced(&replaced(&body, &self.number, "@"), other, usual)
    }

    /// When each document of this trip was last written, with whatever belongs to its deal.
    pub(super) async fn state(&self, shop: &Workshop) -> Json {
        let (tx, mut state) = (shop.site.read().await.unwrap(), Vec::new());
        let holders: &[_] = match self.road.does {
            Does::Attaches => &[("Comment", "reference_name"), ("File", "attached_to_name")],
            _ => &[("Deal", "name"), ("Case", "name")],
        };
        for (doctype, field) in holders {
            let filters = json!({*field: ["like", format!("%{}%", self.number)]});
            let page = tx.list(&shop.system, doctype, &Query::new(filters, &["modified"])).await;
            state.extend(page.unwrap().rows.iter().map(|row| json!(row.get("modified"))));
        }
        state.into()
    }
}

fn replaced(json: &Json, from: &str, to: &str) -> Json {
    json.to_string().replace(from, to).parse().unwrap()
}

fn without_call_ids(json: Json) -> Json {
    match json {
        Json::Object(object) => (object.into_iter().filter(|(key, _)| key != "call_id"))
            .map(|(key, value)| (key, without_call_ids(value)))
            .collect(),
        Json::Array(items) => items.into_iter().map(without_call_ids).collect(),
        other => other,
    }
}
