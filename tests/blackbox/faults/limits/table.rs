//! The limits that the manual states, and for each a way to make an input of any size.

use serde_json::{Value, json};

use self::Attempt::{Call, Form, Import, Post, Upload};

/// What is limited, the most that is taken, how a refusal names that, and an input of a given size.
pub(super) struct Limit(pub &'static str, pub usize, pub &'static str, pub fn(usize) -> Attempt);

pub(super) enum Attempt {
    Call(&'static str, Value),
    Post(&'static str, String),
    Form(&'static str, String),
    /// To the address that this call gives.
    Upload(&'static str, Value, String),
    Import(Value),
}

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

pub(super) const LIMITS: &[Limit] = &[
    // Requests.
    Limit("a message", 8 * MIB, "8388608 bytes", |n| Post("/mcp", padded(ping(Value::Null), n))),
    Limit("nesting", 64, "64 levels", |n| create(json!({"manifest": nested(n - 4)}))),
    Limit("values in a message", 250_000, "250000 values", |n| {
        create(json!({"manifest": vec![0; n - 7]}))
    }),
    Limit("values beside the arguments", 10_000, "10000 values", |n| {
        Post("/mcp", ping(json!(vec![0; n - 2])).to_string())
    }),
    Limit("a file", 25 * MIB, "26214400 bytes", |n| {
        Upload("attach_file", about_first(json!({"file_name": "scan"})), text(n))
    }),
    Limit("a form", 64 * KIB, "65536 bytes", |n| {
        Form("/oauth/revoke", format!("token={}", text(n - 6)))
    }),
    Limit("a registration", 16 * KIB, "16384 bytes", |n| {
        Post("/oauth/register", padded(json!({"redirect_uris": [uri(30)]}), n))
    }),
    Limit("redirect URIs", 10, "10 URIs", |n| register("app", (30..30 + n).map(uri).collect())),
    Limit("a redirect URI", 2000, "2,000 characters", |n| register("app", vec![uri(n)])),
    Limit("a client's name", 100, "100 characters", |n| register(&text(n), vec![uri(30)])),
    // Documents.
    Limit("a name", 140, "140 characters", |n| create(json!({"name": text(n)}))),
    Limit("short text", 140, "140 characters", |n| create(json!({"label": text(n)}))),
    Limit("text with a length", 1000, "1000 characters", |n| create(json!({"address": text(n)}))),
    Limit("digits before the point", 12, "12 digits", |n| weigh(n, 1)),
    Limit("digits after the point", 9, "9 decimals", |n| weigh(1, n)),
    Limit("significant digits", 15, "15 significant", |n| weigh(8, n - 8)),
    Limit("a Long Int", 15, "15 digits", |n| create(json!({"serial": "9".repeat(n)}))),
    Limit("rows in a table", 10_000, "10000 rows", |n| {
        create(json!({"lines": vec![json!({"qty": 1, "item": "nail"}); n]}))
    }),
    Limit("a comment", 65_000, "65000 characters", |n| {
        Call("add_comment", about_first(json!({"text": text(n)})))
    }),
    Limit("a reason", 1000, "1000 characters", |n| create_with("reason", n)),
    Limit("an idempotency key", 255, "255 characters", |n| create_with("idempotency_key", n)),
    Limit("steps in a batch", 200, "200 steps", |n| {
        let step = |_| json!({"tool": "create_doc", "arguments": new_crate(json!({}))});
        Call("run_batch", json!({"steps": Value::from_iter((0..n).map(step))}))
    }),
    // Configuration.
    Limit("fields in a DocType", 500, "500 fields", |n| {
        let field = |at| json!({"fieldname": format!("f{at}"), "fieldtype": "Int"});
        define((STANDARD_FIELDS..n).map(field).collect())
    }),
    Limit("a field's length", 1000, "and 1000", |n| {
        define(json!([{"fieldname": "a", "fieldtype": "Data", "length": n}]))
    }),
    Limit("a password", 512, "512 characters", |n| {
        let email = format!("{}@example.com", new_name());
        Import(
            json!({"doctype": "User", "email": email, "first_name": "A", "new_password": text(n)}),
        )
    }),
    // Queries.
    Limit("filters", 100, "100 filters", |n| list("filters", vec![json!(["label", "!=", "a"]); n])),
    Limit("values in an `in`", 5000, "5000 values", |n| list("filters", [one_of(n)])),
    Limit("values in all filters", 20_000, "20000 values", |n| {
        list("filters", [4000, 4000, 4000, 4000, n - 16_000].map(one_of))
    }),
    Limit("a pattern", 1000, "1000 characters", |n| {
        list("filters", [json!(["label", "like", text(n)])])
    }),
    Limit("Links in fields", 12, "12 Links", |n| list("fields", [json!(through_links(n))])),
    Limit("Links in filters", 12, "12 Links", |n| {
        list("filters", [json!([through_links(n), "=", "a"])])
    }),
    Limit("metrics", 20, "20 metrics", |n| {
        let fields = ["weight", "serial", "idx", "docstatus", "lines.qty", "lines.idx"].into_iter();
        let all =
            fields.flat_map(|field| ["sum", "avg", "min", "max"].map(|it| format!("{it}:{field}")));
        Call("aggregate", json!({"doctype": "Crate", "metrics": Value::from_iter(all.take(n))}))
    }),
    Limit("fields in group_by", 8, "8 fields", |n| {
        let fields = Value::from_iter((0..n).map(through_links));
        Call("aggregate", json!({"doctype": "Crate", "group_by": fields}))
    }),
    Limit("a search", 140, "140 characters", |n| Call("search_docs", json!({"text": text(n)}))),
    Limit("words in a search", 24, "24 words", |n| {
        let words = Vec::from_iter(('a'..='z').take(n).map(|letter| format!("w{letter}")));
        Call("search_docs", json!({"text": words.join(" ")}))
    }),
    // SQL.
    Limit("a query", 5000, "5000 characters", |n| sql(format!("SELECT '{}' AS a", text(n - 14)))),
    Limit("columns in a result", 500, "500 columns", |n| {
        sql(format!("SELECT {}", Vec::from_iter((0..n).map(|at| format!("1 c{at}"))).join(",")))
    }),
    Limit("a text in REPLACE", 10_000, "10000 in REPLACE", |n| {
        let long =
            format!("CONCAT(REPLACE('{0}', 'x', '{0}'), '{1}')", text(99), text(n - 99 * 99));
        sql(format!("SELECT LENGTH(REPLACE({long}, 'y', 'z')) AS a"))
    }),
    Limit("a pattern in REPLACE", 1024, "1024 as a pattern", |n| {
        sql(format!("SELECT REPLACE('a', '{}', 'z') AS a", text(n)))
    }),
    // Scripts.
    Limit("a script", 100_000, "100000 characters", |n| script(padded(json!(1), n))),
    Limit("depth of function calls", 32, "32 deep", |n| {
        script(format!("fn f(n) {{ if n > 1 {{ f(n - 1) }} else {{ 0 }} }} f({n})"))
    }),
    Limit("depth of a script's value", 64, "64 deep", |n| {
        script(format!("let a = 1; for i in 0..{n} {{ a = [a]; }} a"))
    }),
    // Spreadsheets.
    Limit("columns of a sheet", 1000, "1000 columns", |n| {
        let others = Vec::from_iter((1..n).map(|at| format!("h{at}")));
        csv(format!("name,{}\n{}{}", others.join(","), new_name(), ",1".repeat(n - 1)), &others)
    }),
];

/// The dearest inputs that are taken. Each needs many seconds in a build that is not optimised.
pub(super) const HEAVY: &[Limit] = &[
    Limit("a message that is all one text", 8 * MIB, "8388608 bytes", |n| {
        let call = |notes: String| {
            let arguments = new_crate(json!({"notes": notes}));
            let params = json!({"name": "create_doc", "arguments": arguments});
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
        };
        Post("/mcp", call(text(n - call(String::new()).len())))
    }),
    Limit("a message of tiny objects", 250_000, "250000 values", |n| {
        let mut items = vec![json!({"": 0}); (n - 7) / 2];
        items.extend(vec![json!(0); (n - 7) % 2]);
        create(json!({"manifest": items}))
    }),
    Limit("a sheet's upload", 4 * MIB, "4194304 bytes", |n| {
        Upload("import_rows", json!({"doctype": "Crate"}), text(n))
    }),
    Limit("a REST body", 8 * MIB, "8388608 bytes", |n| {
        Post("/api/resource/Crate", padded(json!({"name": new_name()}), n))
    }),
    Limit("a cell", MIB, "1 MiB", |n| csv(format!("name,notes\n{},{}", new_name(), text(n)), &[])),
    Limit("a script's memory, as a power of two", 25, "64 MiB", |n| {
        script(format!(
            r#"let a = "x"; for i in 0..{n} {{ a += a; }} for i in 0..9999 {{}} a.len()"#
        ))
    }),
    Limit("rows of import_rows", 2000, "2000 rows", |n| {
        csv(format!("name\n{}", Vec::from_iter((0..n).map(|_| new_name())).join("\n")), &[])
    }),
];

const STANDARD_FIELDS: usize = 7;

fn text(length: usize) -> String {
    "x".repeat(length)
}

fn new_name() -> String {
    format!("c{:016x}", rand::random::<u64>())
}

fn padded(json: Value, length: usize) -> String {
    let json = json.to_string();
    format!("{json}{}", " ".repeat(length - json.len()))
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(0), |inner, _| json!([inner]))
}

fn ping(note: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": {"note": note}}})
}

fn uri(length: usize) -> String {
    format!("https://app.example/{}", text(length - 20))
}

fn register(name: &str, uris: Vec<String>) -> Attempt {
    Post("/oauth/register", json!({"client_name": name, "redirect_uris": uris}).to_string())
}

/// In a message, a field of this is inside four objects and comes after six values.
fn new_crate(mut values: Value) -> Value {
    values.as_object_mut().unwrap().entry("name").or_insert(new_name().into());
    json!({"doctype": "Crate", "values": values})
}

fn create(values: Value) -> Attempt {
    Call("create_doc", new_crate(values))
}

fn create_with(argument: &str, length: usize) -> Attempt {
    let mut arguments = new_crate(json!({}));
    arguments[argument] = text(length).into();
    Call("create_doc", arguments)
}

fn weigh(before_the_point: usize, after: usize) -> Attempt {
    create(json!({"weight": format!("{}.{}", "1".repeat(before_the_point), "1".repeat(after))}))
}

fn about_first(mut arguments: Value) -> Value {
    arguments["doctype"] = "Crate".into();
    arguments["name"] = "first".into();
    arguments
}

fn define(fields: Value) -> Attempt {
    Import(json!({"doctype": "DocType", "name": new_name(), "module": "Custom", "fields": fields}))
}

fn list(argument: &str, items: impl IntoIterator<Item = Value>) -> Attempt {
    Call("get_list", json!({"doctype": "Crate", argument: Value::from_iter(items)}))
}

fn one_of(values: usize) -> Value {
    json!(["serial", "in", Vec::from_iter(0..values)])
}

fn through_links(count: usize) -> String {
    format!("{}label", "inside.".repeat(count))
}

fn sql(query: String) -> Attempt {
    Call("run_sql_query", json!({"query": query}))
}

fn script(code: String) -> Attempt {
    Call("run_script", json!({"code": code}))
}

fn csv(text: String, ignored: &[String]) -> Attempt {
    Call("import_rows", json!({"doctype": "Crate", "csv": text, "ignore_columns": ignored}))
}
