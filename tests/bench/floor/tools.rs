//! The five tools as bare statements. A read then waits for its log row, whose commit it shares
//! with other reads. A write has a commit of its own, with its log row in it.

use chrono::Utc;
use sea_orm::sea_query::{
    Asterisk, Expr, ExprTrait, InsertStatement, NullOrdering, Order, Query, SelectStatement,
};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, QueryResult,
    TransactionTrait,
};
use serde_json::{Value, json};

use super::columns::{self, ADDED, ADDED_IN_A_ROW, Column, GIVEN, GIVEN_IN_A_ROW, LISTED};
use super::log::{self, SharedCommit};
use crate::database::connect;
use crate::dataset::{CLERK, INVOICE, INVOICE_TABLE, ROW_TABLE, SERIES, invoice_name};
use crate::workload::Tool;

const READERS: u32 = 4;

type Answer = Result<Value, DbErr>;
type Cells = Vec<(&'static str, Expr)>;

pub(super) struct Tools {
    readers: DatabaseConnection,
    writer: DatabaseConnection,
    log: SharedCommit,
}

impl Tools {
    pub(super) async fn connect(url: &str) -> Result<Self, DbErr> {
        let (readers, writer) = (connect(url, READERS).await?, connect(url, 1).await?);
        Ok(Self { log: SharedCommit::start(writer.clone()).await?, readers, writer })
    }

    pub(super) async fn call(&self, name: &str, arguments: &Value) -> Answer {
        let tool: Tool = name.parse().map_err(|()| DbErr::Custom(format!("no tool {name}")))?;
        let answer = match tool {
            Tool::GetDoc => get_doc(&self.readers, arguments).await?,
            Tool::GetList => get_list(&self.readers, arguments).await?,
            Tool::GetCount => get_count(&self.readers, arguments).await?,
            Tool::CreateDoc | Tool::SetValue => return self.write(tool, arguments).await,
        };
        self.log.write(log::row(name, arguments)).await?;
        Ok(answer)
    }

    async fn write(&self, tool: Tool, arguments: &Value) -> Answer {
        let logged = log::insert([log::row(tool.name(), arguments)]);
        let tx = self.writer.begin().await?;
        // First, since on SQLite a transaction that began by reading may be refused the lock.
        tx.execute(&logged).await?;
        let answer = match tool {
            Tool::CreateDoc => create_doc(&tx, &arguments["values"]).await?,
            _ => set_value(&tx, arguments).await?,
        };
        tx.commit().await?;
        Ok(answer)
    }
}

async fn get_doc(db: &DatabaseConnection, arguments: &Value) -> Answer {
    let shown = [&ADDED[..], &GIVEN[..]].concat();
    let query = select(INVOICE_TABLE, &shown).and_where(is("name", &arguments["name"])).take();
    let mut doc = columns::to_json(&one(db, &query).await?, &shown)?;

    let shown = [&ADDED_IN_A_ROW[..], &GIVEN_IN_A_ROW[..]].concat();
    let mut query = select(ROW_TABLE, &shown);
    query.and_where(is("parent", &arguments["name"])).order_by("idx", Order::Asc);
    doc["items"] = all(db, &query, &shown).await?;
    Ok(answer("doc", doc))
}

async fn get_list(db: &DatabaseConnection, arguments: &Value) -> Answer {
    let mut query = select(INVOICE_TABLE, &LISTED);
    query.and_where(is("status", &arguments["filters"]["status"]));
    query.limit(arguments["limit"].as_u64().unwrap_or_default());
    // The order in which the index has them.
    match db.get_database_backend() {
        DbBackend::Postgres => {
            query.order_by_with_nulls("modified", Order::Desc, NullOrdering::Last)
        }
        _ => query.order_by("modified", Order::Desc),
    };
    Ok(answer("rows", all(db, &query, &LISTED).await?))
}

async fn get_count(db: &DatabaseConnection, arguments: &Value) -> Answer {
    let mut query = select(INVOICE_TABLE, &[]);
    query
        .expr(Expr::col(Asterisk).count())
        .and_where(is("status", &arguments["filters"]["status"]));
    Ok(answer("count", one(db, &query).await?.try_get_by_index::<i64>(0)?.into()))
}

async fn create_doc(tx: &DatabaseTransaction, values: &Value) -> Answer {
    for (table, link) in [("tabBench Customer", "customer"), ("tabBench Territory", "territory")] {
        let query = select(table, &[]).column("name").and_where(is("name", &values[link])).take();
        one(tx, &query).await?;
    }
    let (name, now) = (invoice_name(next_number(tx).await?), Utc::now().naive_utc());
    let cells = |object: &Value, given: &[Column], own: Cells| -> Cells {
        let stamps: [(_, Expr); _] = [
            ("owner", CLERK.into()),
            ("modified_by", CLERK.into()),
            ("creation", now.into()),
            ("modified", now.into()),
        ];
        let given = given.iter().map(|column| columns::from_json(object, column));
        given.chain(stamps).chain(own).collect()
    };
    let own = vec![("name", name.as_str().into()), ("name:key", name.to_lowercase().into())];
    let invoice = insert(INVOICE_TABLE, [cells(values, &GIVEN, own)]);
    let rows = values["items"].as_array().into_iter().flatten().zip(1_i64..).map(|(row, idx)| {
        let own = vec![
            ("name", log::next_name().into()),
            ("idx", idx.into()),
            ("parent", name.as_str().into()),
            ("parenttype", INVOICE.into()),
            ("parentfield", "items".into()),
        ];
        cells(row, &GIVEN_IN_A_ROW, own)
    });
    let rows = insert(ROW_TABLE, rows);
    tx.execute(&invoice).await?;
    tx.execute(&rows).await?;
    Ok(answer("name", name.into()))
}

async fn next_number(tx: &DatabaseTransaction) -> Result<usize, DbErr> {
    let is_ours = Expr::col("prefix").eq(SERIES);
    let mut update = Query::update();
    update.table("synapse_series").value("current", Expr::col("current").add(1_i64));
    update.and_where(is_ours.clone()).returning_col("current");
    // MariaDB returns nothing from an update, and is then asked.
    let row = match tx.query_one(&update).await? {
        Some(row) => row,
        None => {
            let query = select("synapse_series", &[]).column("current").and_where(is_ours).take();
            one(tx, &query).await?
        }
    };
    Ok(row.try_get_by_index::<i64>(0)? as usize)
}

async fn set_value(tx: &DatabaseTransaction, arguments: &Value) -> Answer {
    let field = arguments["fieldname"].as_str().unwrap_or_default().to_owned();
    let is_it = is("name", &arguments["name"]);
    let query = select(INVOICE_TABLE, &[]).column(field.clone()).and_where(is_it.clone()).take();
    let before: Option<String> = one(tx, &query).await?.try_get_by_index(0)?;
    let mut update = Query::update();
    update.table(INVOICE_TABLE).value(field.clone(), arguments["value"].as_str());
    update.value("modified", Utc::now().naive_utc()).value("modified_by", CLERK).and_where(is_it);
    tx.execute(&update).await?;
    Ok(answer("changes", json!({field: {"from": before, "to": arguments["value"]}})))
}

/// `json!` would copy the value.
fn answer(key: &str, value: Value) -> Value {
    Value::from_iter([("success", true.into()), (key, value)])
}

fn is(column: &'static str, text: &Value) -> Expr {
    Expr::col(column).eq(text.as_str().unwrap_or_default())
}

fn select(table: &'static str, columns: &[Column]) -> SelectStatement {
    Query::select().from(table).columns(columns.iter().map(|(name, _)| *name)).take()
}

fn insert(table: &'static str, rows: impl IntoIterator<Item = Cells>) -> InsertStatement {
    let mut insert = Query::insert();
    insert.into_table(table);
    for cells in rows {
        let (columns, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        insert.columns(columns).values_panic(values);
    }
    insert
}

async fn one(db: &impl ConnectionTrait, query: &SelectStatement) -> Result<QueryResult, DbErr> {
    db.query_one(query).await?.ok_or_else(|| DbErr::RecordNotFound(format!("{query:?}")))
}

async fn all(db: &DatabaseConnection, query: &SelectStatement, shown: &[Column]) -> Answer {
    db.query_all(query).await?.iter().map(|row| columns::to_json(row, shown)).collect()
}
