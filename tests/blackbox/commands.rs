//! The command line: what each command prints, its errors, and its exit codes.

use std::fs::{self, File};
use std::process::Output;

use serde_json::{Value, json};

use crate::support::{Form, TestSite};

/// Asserts the exit code, that there is no result, and that the message says `cause`.
#[track_caller]
fn assert_fails(output: Output, code: i32, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{message}");
    assert!(message.contains(cause), "{cause:?} is not in: {message}");
}

fn with_input(site: &TestSite, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    fs::write(site.path("input"), input).unwrap();
    site.command(arguments).stdin(File::open(site.path("input")).unwrap()).output().unwrap()
}

fn note_doctype() -> Value {
    json!({
        "doctype": "DocType", "name": "Note", "module": "Custom", "autoname": "prompt",
        "fields": [{"fieldname": "title", "fieldtype": "Data"}, {"fieldname": "due", "fieldtype": "Date"}],
        "permissions": [{"role": "System Manager", "read": 1}],
    })
}

#[test]
fn a_wrong_call_exits_with_2() {
    let site = TestSite::missing();
    for (arguments, cause) in [
        (&[][..], "Usage"),
        (&["sevre"], "serve"),
        (&["import"], "PATH"),
        (&["serve", "--listen", "everywhere"], "--listen"),
        (&["token", "create"], "--user"),
        (&["token", "create", "--user", "a@example.com", "--expires", "0"], "--expires"),
        (&["audit", "prune", "--days", "0"], "--days"),
    ] {
        assert_fails(site.try_cli(arguments), 2, cause);
    }
    assert!(site.cli(&["--version"]).starts_with("synapse "));
}

#[test]
fn without_a_site_every_command_says_how_to_make_one() {
    let site = TestSite::missing();
    let address = site.url.trim_start_matches("http://");
    for arguments in [
        &["serve", "--listen", address][..],
        &["import", "-"],
        &["user", "add", "a@example.com"],
        &["token", "list"],
        &["app", "list"],
        &["audit", "export"],
    ] {
        assert_fails(site.try_cli(arguments), 1, "synapse init");
    }
    assert!(!site.path("site").exists());
}

#[test]
fn a_failure_exits_with_1_and_says_why() {
    let site = TestSite::fresh();
    for (arguments, cause) in [
        (&["init"][..], "already a site"),
        (&["import", "nowhere.json"], "nowhere.json"),
        (&["user", "add", "not an address"], "email"),
        (&["user", "add", "a@example.com", "--role", "Sytem Manager"], "Sytem Manager"),
        (&["user", "add", "a@example.com", "--password-stdin"], "8"),
        (&["user", "set-password", "a@example.com"], "a@example.com"),
        (&["token", "create", "--user", "a@example.com"], "no user"),
        (&["token", "create", "--user", "Guest"], "cannot sign in"),
        (
            &["token", "create", "--user", "Administrator", "--profile", "None"],
            "no enabled profile",
        ),
        (&["token", "revoke", "unknown"], "token list"),
        (&["app", "install", "epr"], "erp"),
        (&["audit", "export", "--since", "last week"], "last week"),
    ] {
        assert_fails(site.try_cli(arguments), 1, cause);
    }
}

#[test]
fn init_checks_first_and_then_makes_a_private_site() {
    let site = TestSite::missing();
    let init = |password: &str, flags: &[&str]| {
        let mut command = site.command(&[&["init"], flags].concat());
        command.env("SYNAPSE_ADMIN_PASSWORD", password).output().unwrap()
    };
    assert_fails(init("short", &[]), 1, "SYNAPSE_ADMIN_PASSWORD");
    assert_fails(init("", &["--url", "http://books.example.com"]), 1, "https://");
    assert!(!site.path("site").exists());
    assert_fails(init("", &["--database-url", "oracle://books"]), 1, "sqlite:");

    let output = init("", &["--url", "https://books.example.com"]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("password"), "{output:?}");
    let options = fs::read_to_string(site.path("site/synapse.toml")).unwrap();
    assert!(options.contains("https://books.example.com"), "{options}");
    #[cfg(unix)]
    for (name, mode) in [("site", 0o700), ("site/synapse.toml", 0o600), ("site/site.key", 0o600)] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(fs::metadata(site.path(name)).unwrap().mode() & 0o777, mode, "{name}");
    }
}

#[test]
fn a_fault_in_the_options_names_its_file_or_variable() {
    let site = TestSite::fresh();
    let (path, list) = (site.path("site/synapse.toml"), ["token", "list"]);
    for variable in ["SYNAPSE_LISTEN", "SYNAPSE_MAX_BODY_BYTES", "SYNAPSE_TRUSTED_PROXIES"] {
        assert_fails(site.command(&list).env(variable, "many").output().unwrap(), 1, variable);
    }
    let options = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}", options.replace('\n', "\r\n"))).unwrap();
    site.cli(&list);
    let utf16 = format!("\u{feff}{options}");
    fs::write(&path, utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    site.cli(&list);
    fs::write(&path, format!("pubilc_url = \"x\"\n{options}")).unwrap();
    for cause in ["synapse.toml", "line 1", "public_url"] {
        assert_fails(site.try_cli(&list), 1, cause);
    }
}

#[tokio::test]
async fn import_takes_folders_and_input_and_is_all_or_nothing() {
    let mut site = TestSite::fresh();
    let note =
        |name: &str| json!({"doctype": "Note", "name": name, "title": "Café", "due": "2031-05-17"});
    let folder = site.path("fixtures");
    fs::create_dir_all(folder.join("types")).unwrap();
    assert_fails(site.try_cli(&["import", folder.to_str().unwrap()]), 1, "no .json file");
    let as_windows_saves = |json: Value| format!("\u{feff}{json:#}").replace('\n', "\r\n");
    let utf16 = as_windows_saves(note("N-2")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("a.json", as_windows_saves(json!([note("N-1")])).into_bytes()),
        ("b.JSON", utf16),
        ("types/note.json", note_doctype().to_string().into_bytes()),
        ("._a.json", b"what macOS leaves".to_vec()),
        ("README.md", b"not a fixture".to_vec()),
    ] {
        fs::write(folder.join(name), bytes).unwrap();
    }
    assert_eq!(
        site.cli(&["import", folder.to_str().unwrap()]),
        "Created 3 and updated 0 documents.\n"
    );

    let import = |input: &[u8]| with_input(&site, &["import", "-"], input);
    let undated = json!([note("N-3"), {"doctype": "Note", "name": "N-1", "due": "5/17/2031"}]);
    for (input, cause) in [
        (undated.to_string().as_bytes(), "document 2 (Note \"N-1\"): due"),
        (b"[{\"doctype\": \"Note\"},\n]", "line 2"),
        (b"[{\"name\": \"N-4\"}]", "\"doctype\""),
        (b"{\"doctype\": \"Note\", \"name\": \"Caf\xe9\"}", "UTF-8"),
    ] {
        assert_fails(import(input), 1, cause);
    }
    let update = import(br#"{"doctype": "Note", "name": "N-1", "due": "03-02-2031"}"#);
    assert_eq!(String::from_utf8_lossy(&update.stdout), "Created 0 and updated 1 documents.\n");

    site.load(json!([
        {"doctype": "Synapse Settings", "enabled": 1},
        {"doctype": "Synapse Profile", "profile_name": "All", "full_access": 1, "roles": [{"role": "System Manager"}]},
    ]));
    site.start("serve").await;
    let query = json!({"doctype": "Note", "fields": ["title", "due"], "order_by": "name"});
    let rows =
        json!([{"title": "Café", "due": "2031-02-03"}, {"title": "Café", "due": "2031-05-17"}]);
    assert_eq!(site.agent("Administrator").ok("get_list", query).await["rows"], rows);
}

#[tokio::test]
async fn users_are_added_and_sign_in_with_their_latest_password() {
    const USER: &str = "ada@example.com";
    let mut site = TestSite::fresh();
    site.load(json!({"doctype": "Synapse Settings", "enabled": 1}));
    site.start("serve").await;
    let add = ["user", "add", USER, "--name", "Ada King Lovelace", "--role", "system manager"];
    let generated = site.cli(&add);
    assert_fails(site.try_cli(&add), 1, USER);
    let me = site.agent(USER).ok("whoami", json!({})).await;
    assert_eq!(me["full_name"], "Ada King Lovelace");
    assert!(me["roles"].as_array().unwrap().contains(&json!("System Manager")));

    let signs_in = async |password: &str| {
        let browser = site.browser();
        let form = Form::with(&browser.open("/login").await, "pwd");
        browser.submit(&form.set("usr", USER).set("pwd", password)).await;
        browser.open("/").await.text.contains(USER)
    };
    assert!(signs_in(generated.trim()).await);
    let output = with_input(
        &site,
        &["user", "set-password", USER, "--password-stdin"],
        "\u{feff}a new one, typed\r\n",
    );
    assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    assert!(signs_in("a new one, typed").await && !signs_in(generated.trim()).await);

    let address = site.url.trim_start_matches("http://");
    assert_fails(site.try_cli(&["serve", "--listen", address]), 1, "Cannot listen");
}

#[test]
fn a_command_whose_reader_has_left_still_does_its_work_and_exits_truly() {
    let site = TestSite::fresh();
    let unread = |arguments: &[&str]| {
        let (_, closed_pipe) = std::io::pipe().unwrap();
        site.command(arguments).stdout(closed_pipe).output().unwrap().status.code()
    };
    let notes = site.path("notes");
    site.cli(&["app", "new", notes.to_str().unwrap()]);
    assert_eq!(unread(&["app", "install", notes.to_str().unwrap()]), Some(0));
    assert!(site.cli(&["app", "list"]).contains("notes\tinstalled"));
    assert_eq!(unread(&["export", "Notes Note"]), Some(0));
    assert_eq!(unread(&["check"]), Some(1));
    assert_eq!(unread(&["audit", "verify", "--head", &format!("1:{}", "0".repeat(64))]), Some(1));
}

#[test]
fn an_app_is_installed_once() {
    let site = TestSite::fresh();
    assert_eq!(site.cli(&["app", "list"]), "erp\tavailable\n");
    for _ in 0..2 {
        site.cli(&["app", "install", "erp"]);
        assert_eq!(site.cli(&["app", "list"]), "erp\tinstalled\n");
    }
}
