//! More than a server can take at once. Requests are kept under way by never finishing their bodies.

use futures_util::future::select_all;
use reqwest::Method;
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::world::{ADMIN, CLERK, MANAGER, new_rental};
use crate::support::{Agent, Fetch, Form, Reply, TestSite};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// Sends `start`, as the beginning of a body of `length` bytes, from the `host`th address.
async fn begin(site: &TestSite, head: &str, host: usize, length: usize, start: &[u8]) -> TcpStream {
    let address = site.url.trim_start_matches("http://");
    let head = format!(
        "{head}\r\nHost: {address}\r\nX-Forwarded-For: 192.0.2.{host}\r\nContent-Length: {length}\r\n\r\n"
    );
    let mut client = TcpStream::connect(address).await.unwrap();
    client.write_all(&[head.as_bytes(), start].concat()).await.unwrap();
    client
}

fn call_by(agent: &Agent) -> String {
    format!("POST /mcp HTTP/1.1\r\nAuthorization: Bearer {}", agent.token)
}

async fn answer_to(client: &mut TcpStream) -> String {
    let mut answer = [0; 4096];
    let length = client.read(&mut answer).await.unwrap();
    String::from_utf8_lossy(&answer[..length]).to_lowercase()
}

/// Waits until one of `clients` is turned away, which shows that the others have filled a share.
async fn all_but_the_refused(mut clients: Vec<TcpStream>) -> Vec<TcpStream> {
    let (answer, at, _) = select_all(clients.iter_mut().map(|it| Box::pin(answer_to(it)))).await;
    assert!(answer.starts_with("http/1.1 503") && answer.contains("retry-after: "), "{answer}");
    clients.remove(at);
    clients
}

#[track_caller]
fn assert_busy(reply: &Reply) {
    assert!(reply.status == 503 && reply.header("Retry-After").is_some(), "{reply:?}");
    assert!(reply.text.contains("The site is busy"), "{reply:?}");
}

async fn site_with(variables: &[(&str, &str)]) -> TestSite {
    let mut site = TestSite::open().await;
    site.set_env("SYNAPSE_TRUSTED_PROXIES", "127.0.0.1");
    for (variable, value) in variables {
        site.set_env(variable, value);
    }
    site.start("serve").await;
    site
}

#[tokio::test]
async fn no_one_takes_all_places_and_a_full_server_refuses_at_once() {
    const SHARE: usize = 8;
    // With the long wait, no stranger's body is given up meanwhile.
    let most = (4 * SHARE).to_string();
    let site =
        site_with(&[("SYNAPSE_MAX_REQUESTS", &most), ("SYNAPSE_WRITE_WAIT_SECONDS", "60")]).await;
    let [clerk, manager, admin] = [CLERK, MANAGER, ADMIN].map(|user| site.agent(user));
    let (clerks_browser, managers_browser) =
        (site.browser_of(CLERK).await, site.browser_of(MANAGER).await);

    let rental = clerk.ok("create_doc", new_rental()).await;
    let file = json!({"doctype": "Rental", "name": rental["name"], "file_name": "terms.txt"});
    let offer = clerk.ok("attach_file", file).await;
    let upload = || site.http.request(Method::PUT, offer["upload_url"].as_str().unwrap()).body("a");

    // Each address may stall an eighth of a share. A credential that nobody checks makes no difference.
    let (form, mut strangers) = ("POST /login HTTP/1.1\r\nAuthorization: Basic eA==", Vec::new());
    for host in 1..=SHARE {
        assert_eq!(site.get("/login").fetch().await.status, 200);
        let mut clients = Vec::new();
        for _ in 0..=SHARE / 8 {
            clients.push(begin(&site, form, host, 100, b"").await);
        }
        strangers.extend(all_but_the_refused(clients).await);
    }
    assert_busy(&site.get("/login").header("Accept", "text/html").fetch().await);
    // A small answer needs no place, so a client still learns that its token has ended.
    assert_eq!(Agent::new(&site, "ended").post(PING).await.status, 401);

    let mut calls = Vec::new();
    for host in 0..=SHARE {
        calls.push(begin(&site, &call_by(&clerk), host, PING.len(), b"").await);
    }
    let mut calls = all_but_the_refused(calls).await;
    assert_busy(&clerk.post(PING).await);
    assert_busy(&site.get("/api/resource/Rental").bearer_auth(&clerk.token).fetch().await);
    assert_busy(&clerks_browser.open("/app/rental").await);
    assert_busy(&upload().fetch().await);
    manager.ok("create_doc", new_rental()).await;
    assert_eq!(managers_browser.open("/app/rental").await.status, 200);

    let (last, mut others) = (site.agent("Administrator"), Vec::new());
    while last.post(PING).await.status == 200 {
        assert!(others.len() < 250, "the server never filled up");
        let agent = [&manager, &admin][others.len() % 2];
        others.push(begin(&site, &call_by(agent), others.len(), PING.len(), b"").await);
    }
    assert!(others.len() >= SHARE, "{}", others.len());
    assert_eq!(site.get("/healthz").fetch().await.status, 200);

    // Those who were let in are served, and those who leave give their places back.
    for call in &mut calls {
        call.write_all(PING.as_bytes()).await.unwrap();
        assert!(answer_to(call).await.starts_with("http/1.1 200"));
    }
    clerk.ok("create_doc", new_rental()).await;
    assert_eq!(upload().fetch().await.status, 201);
    assert_eq!(upload().fetch().await.status, 404);
    for stranger in &mut strangers {
        stranger.shutdown().await.unwrap();
        stranger.read_to_end(&mut Vec::new()).await.ok();
    }
    assert_eq!(site.get("/login").fetch().await.status, 200);
}

#[tokio::test]
async fn one_users_large_bodies_wait_for_memory_and_leave_some_to_others() {
    let site = site_with(&[("SYNAPSE_WRITE_WAIT_SECONDS", "3")]).await;
    let (clerk, manager) = (site.agent(CLERK), site.agent(MANAGER));
    let (largest, start) = (8 << 20, format!("{PING}{}", " ".repeat(70_000)));

    // Six of them fit into a share of 50 MiB.
    let mut uploads = Vec::new();
    for _ in 0..7 {
        uploads.push(begin(&site, &call_by(&clerk), 1, largest, start.as_bytes()).await);
    }
    let mut uploads = all_but_the_refused(uploads).await;
    assert_eq!(clerk.post(PING).await.status, 200);
    assert_eq!(manager.post(format!("{PING}{}", " ".repeat(3 << 20))).await.status, 200);
    uploads[0].write_all(&vec![b' '; largest - start.len()]).await.unwrap();
    assert!(answer_to(&mut uploads[0]).await.starts_with("http/1.1 200"));

    // An answer that is not read, here one that repeats a long id, keeps no room to work in.
    let echo = json!({"jsonrpc": "2.0", "id": "i".repeat(7 << 20), "method": "ping"}).to_string();
    let mut unread = begin(&site, &call_by(&manager), 1, echo.len(), echo.as_bytes()).await;
    assert!(answer_to(&mut unread).await.starts_with("http/1.1 200"));
    assert_eq!(manager.post(format!("{PING}{}", " ".repeat(70_000))).await.status, 200);

    // One that says it is too large is not waited for.
    let mut too_large = begin(&site, &call_by(&manager), 1, largest + 1, b"").await;
    assert!(answer_to(&mut too_large).await.starts_with("http/1.1 413"));
}

#[tokio::test]
async fn a_flood_of_large_bodies_is_refused_without_a_wait() {
    // No body is given that long, so none that waits can end in a 503.
    let site = site_with(&[("SYNAPSE_WRITE_WAIT_SECONDS", "600")]).await;
    let (clerk, start) = (site.agent(CLERK), format!("{PING}{}", " ".repeat(70_000)));
    // Six have room, and twelve may wait.
    let mut uploads = Vec::new();
    for _ in 0..19 {
        uploads.push(begin(&site, &call_by(&clerk), 1, 8 << 20, start.as_bytes()).await);
    }
    let _waiting = all_but_the_refused(uploads).await;
    assert_eq!(site.agent(MANAGER).post(start).await.status, 200);
}

#[tokio::test]
async fn logins_past_their_limit_are_refused_without_a_write() {
    let site = TestSite::open().await;
    let browser = site.browser();
    let form = Form::with(&browser.open("/login").await, "pwd");
    let guess = form.set("usr", CLERK).set("pwd", "a wrong guess");
    for _ in 0..10 {
        assert_eq!(browser.submit(&guess).await.status, 400);
    }
    let database = site.database().await;
    let lock = database.begin().await.unwrap();
    lock.execute_unprepared("UPDATE synapse_throttle SET attempts = attempts + 1").await.unwrap();
    assert_eq!(browser.submit(&guess).await.status, 429);
    lock.rollback().await.unwrap();
}
