//! Signing in, staying signed in and calling tools.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Output, Stdio};

use serde_json::{Value, json};
use url::Url;

use super::proxy::{FAITHFUL, Proxy, answer, without};
use super::{outsider, stderr};
use crate::support::world::{self, CLERK, MANAGER};
use crate::support::{Browser, Fetch, Form, TestSite};

fn call(site: &TestSite, url: &str, arguments: &[&str]) -> Command {
    let mut command = outsider(site, &[&["call", "--url", url], arguments].concat());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn result(output: &Output) -> Value {
    assert!(output.status.success(), "{}", stderr(output));
    serde_json::from_slice(&output.stdout).expect("JSON")
}

#[track_caller]
fn assert_fails(output: &Output, code: i32, words: &str) {
    assert!(output.status.code() == Some(code) && stderr(output).contains(words), "{output:?}");
}

/// A call that has printed where to sign in, and waits.
struct Waiting {
    child: Child,
    messages: BufReader<ChildStderr>,
    page: String,
}

impl Waiting {
    fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("\nhttp") && messages.read_line(&mut said).unwrap() > 0 {}
        let page = said.lines().find(|line| line.starts_with("http")).expect(&said).to_owned();
        Self { child, messages, page }
    }

    /// Where the site sends the browser after the person's `decision`.
    async fn decide(&self, browser: &Browser, decision: &str) -> String {
        let form = Form::with(&browser.open(&self.page).await, "decision");
        let redirect = browser.submit(&form.set("decision", decision)).await;
        redirect.header("Location").expect("a redirect").to_owned()
    }

    async fn finish_at(mut self, site: &TestSite, callback: &str) -> Output {
        assert_eq!(site.http.get(callback).fetch().await.status, 200);
        let mut stderr = Vec::new();
        self.messages.read_to_end(&mut stderr).unwrap();
        Output { stderr, ..self.child.wait_with_output().unwrap() }
    }

    async fn allow(self, site: &TestSite, browser: &Browser) -> Output {
        let callback = self.decide(browser, "allow").await;
        self.finish_at(site, &callback).await
    }
}

fn token_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| match path.extension().is_some_and(|it| it == "json") {
        true => vec![path],
        false => token_files(&path),
    };
    paths.flat_map(within).collect()
}

#[tokio::test]
async fn it_signs_in_once_and_stays_signed_in_until_the_grant_ends() {
    let mut site = TestSite::open().await;
    let proxy = Proxy::before(&site);
    proxy.become_public_url(&mut site).await;
    let browser = site.browser().at(&proxy.url);
    browser.sign_in(CLERK).await;
    let call = |arguments: &[&str]| call(&site, &proxy.url, arguments);
    let refresh_tokens = async || site.count("synapse_oauth_token WHERE kind = 'refresh'").await;

    // A second call waits for the first one's sign-in.
    let first = Waiting::start(&mut call(&["whoami"]));
    let second = call(&["whoami"]).spawn().unwrap();
    assert_eq!(result(&first.allow(&site, &browser).await)["user"], CLERK);
    assert_eq!(result(&second.wait_with_output().unwrap())["can_write"], true);
    let [file] = &token_files(&site.path("home"))[..] else { panic!("not one token file") };
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(file), mode(file.parent().unwrap())], [0o600, 0o700]);

    // Calls that find the token refused, or expired, share one refresh.
    site.execute("DELETE FROM synapse_oauth_token WHERE kind = 'access'").await;
    for racer in [(); 4].map(|()| call(&["whoami"]).spawn().unwrap()) {
        result(&racer.wait_with_output().unwrap());
    }
    assert_eq!(refresh_tokens().await, 2);
    let mut kept: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    kept["expires_at"] = "2001-01-01T00:00:00Z".into();
    fs::write(file, kept.to_string()).unwrap();

    // An outage loses no grant, and is no sign-out.
    proxy.adopt(|_, _| answer("502 Bad Gateway", ""));
    assert_fails(&call(&["whoami"]).output().unwrap(), 1, "cannot reach Synapse");
    assert_fails(&call(&["--sign-out"]).output().unwrap(), 1, "was not revoked");
    proxy.adopt(FAITHFUL);
    result(&call(&["whoami"]).output().unwrap());
    assert_eq!(refresh_tokens().await, 3);
    proxy.adopt(|request, site| site(&without(request, "authorization")));
    assert_fails(&call(&["whoami"]).output().unwrap(), 1, "Authorization header does not reach");
    proxy.adopt(FAITHFUL);

    // It signs in again after the grant is revoked, and registers again after the client is.
    for table in ["synapse_oauth_token", "synapse_oauth_client"] {
        site.execute("DELETE FROM synapse_oauth_token").await;
        site.execute("DELETE FROM synapse_oauth_grant").await;
        site.execute(&format!("DELETE FROM {table}")).await;
        result(&Waiting::start(&mut call(&["whoami"])).allow(&site, &browser).await);
        assert_eq!(site.count("synapse_oauth_client").await, 1);
    }

    let reader = Waiting::start(&mut call(&["--read-only", "whoami"]));
    assert_eq!(result(&reader.allow(&site, &browser).await)["can_write"], false);
    assert_eq!(result(&call(&["whoami"]).output().unwrap())["can_write"], true);

    assert_eq!(site.count("synapse_oauth_grant").await, 2);
    assert!(call(&["--sign-out"]).output().unwrap().status.success());
    assert_eq!(site.count("synapse_oauth_grant").await, 0);
    assert_eq!(token_files(&site.path("home")).len(), 0);
}

#[tokio::test]
async fn only_the_sites_answer_to_this_sign_in_is_taken() {
    let site = TestSite::open().await;
    let browser = site.browser_of(CLERK).await;
    let call = || call(&site, &site.url, &["whoami"]);

    // BROWSER is given the page. Reading a named pipe waits until it has been.
    let (program, pipe) = (site.path("browser"), site.path("browser.pipe"));
    fs::write(site.path("script"), "#!/bin/sh\nprintf %s \"$1\" > \"$0.pipe\"\n").unwrap();
    // A file that this process wrote could still be open in a child that another test forks.
    let mut install = Command::new("install");
    assert!(install.arg(site.path("script")).arg(&program).status().unwrap().success());
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let waiting = Waiting::start(call().env("BROWSER", &program));
    assert_eq!(fs::read_to_string(&pipe).unwrap(), waiting.page);

    // Neither an idle connection nor another state ends the wait.
    let callback = waiting.decide(&browser, "deny").await;
    let _idle = TcpStream::connect(Url::parse(&callback).unwrap().authority()).unwrap();
    assert_eq!(site.http.get(callback.replace("state=", "state=x")).fetch().await.status, 400);
    assert_fails(&waiting.finish_at(&site, &callback).await, 1, "did not allow");

    for other_issuer in ["&iss=x", "&dropped="] {
        let waiting = Waiting::start(&mut call());
        let callback = waiting.decide(&browser, "allow").await.replace("&iss=", other_issuer);
        assert_fails(&waiting.finish_at(&site, &callback).await, 1, "iss is not");
    }
    assert_eq!(site.count("synapse_oauth_token").await, 0);
    assert_eq!(token_files(&site.path("home")).len(), 0);

    site.load(json!({"doctype": "OAuth Settings", "send_iss_parameter": 0}));
    result(&Waiting::start(&mut call()).allow(&site, &browser).await);
}

#[tokio::test]
async fn it_lists_and_calls_tools_with_an_api_token() {
    let site = TestSite::open().await;
    let agent = site.agent(MANAGER);
    let call = |arguments: &[&str]| {
        let mut command = call(&site, &format!("{}/mcp", site.url), arguments);
        command.env("SYNAPSE_TOKEN", &agent.token);
        command
    };
    let run = |arguments: &[&str]| call(arguments).output().unwrap();

    assert_eq!(result(&run(&["--json"])), json!(agent.tools().await));
    let list = String::from_utf8(run(&[]).stdout).unwrap();
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, agent.tool_names().await);

    let notes = "Grüße \u{1b}[2J \u{9b}31m \u{7f} \u{202e}";
    let mut rental = world::new_rental();
    rental["values"]["notes"] = notes.into();
    let mut child = call(&["create_doc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "\u{feff}{rental:#}\r\n").unwrap();
    let name = result(&child.wait_with_output().unwrap())["name"].take();
    let read = run(&["get_doc", &json!({"doctype": "Rental", "name": name}).to_string()]);
    assert_eq!(result(&read)["doc"]["notes"], notes);

    let refused = run(&["get_doc", &json!({"doctype": "Rental", "name": notes}).to_string()]);
    assert_fails(&refused, 1, "Rental");
    assert_eq!(serde_json::from_slice::<Value>(&refused.stdout).unwrap()["code"], "not_found");
    for printed in [read.stdout, refused.stdout, refused.stderr] {
        let printed = String::from_utf8(printed).unwrap();
        assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}']), "{printed:?}");
    }

    let sheet = json!({"doctype": "Rental", "csv": "notes,colour\nlate,red"}).to_string();
    assert_fails(&run(&["import_rows", &sheet]), 1, "\nrow 1, column B");
    assert_fails(&run(&["no_such_tool"]), 1, "no_such_tool");
    assert_fails(&run(&["whoami", "{oops"]), 2, "not JSON");
    assert_fails(&run(&["whoami", "[]"]), 2, "JSON object");
    assert_fails(&run(&["--read-only", "whoami"]), 1, "cannot narrow");
    let wrong = call(&["whoami"]).env("SYNAPSE_TOKEN", "key:secret").output().unwrap();
    assert_fails(&wrong, 1, "refuses the token");
    assert!(!site.path("home").exists());
}
