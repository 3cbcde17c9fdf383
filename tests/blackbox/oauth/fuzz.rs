//! Correct OAuth requests, with parameters dropped, repeated, added and spoiled.

use serde_json::json;
use url::{Url, form_urlencoded};

use super::client::{CALLBACK, Client, Tokens, callback, register, works};
use crate::support::world::CLERK;
use crate::support::{Fetch, Form, Fuzzer, Reply, TestSite};

const WORDS: &str = "https http javascript data app localhost 127.0.0.1 [::1] other.example :// // @ : :80 \
    :99999 .. ? # & = * %2e %00 %0d%0a code token plain S256 none mcp:read mcp:write refresh_token";
const NAMES: [&str; 7] =
    ["client_id", "redirect_uri", "state", "scope", "resource", "code", "client_secret"];
const LOOPBACK: &str = "http://127.0.0.1:7/back?to=me";

#[derive(Clone, Debug)]
struct Parameters(Vec<(String, String)>);

impl Parameters {
    fn spoiled(&self, fuzzer: &mut Fuzzer) -> Self {
        let mut pairs = self.0.clone();
        for _ in 0..fuzzer.pick(&[0, 1, 1, 1, 2]) {
            let at = fuzzer.below(pairs.len());
            let (name, value) = pairs[at].clone();
            match fuzzer.below(8) {
                0 => _ = pairs.remove(at),
                1 => pairs.push((name, value)),
                2 => pairs.insert(fuzzer.below(pairs.len()), (name, fuzzer.spoil(&value, 2100))),
                3 => pairs.push((fuzzer.pick(&NAMES).into(), fuzzer.word().into())),
                _ => pairs[at].1 = fuzzer.spoil(&value, 2100),
            }
        }
        Self(pairs)
    }

    /// Its value, if it is sent once. An empty one counts as left out.
    fn only(&self, name: &str) -> Option<&str> {
        let mut values = self.0.iter().filter(|(key, value)| key == name && !value.is_empty());
        values.next().filter(|_| values.next().is_none()).map(|(_, value)| value.as_str())
    }

    fn agree(&self, other: &Self, names: &[&str]) -> bool {
        names.iter().all(|name| self.only(name) == other.only(name))
    }

    fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}

#[track_caller]
fn assert_names_a_cause(reply: &Reply) {
    let body = reply.json();
    assert!(matches!(reply.status, 400 | 401) && body.as_object().unwrap().len() == 2, "{reply:?}");
    assert!(
        body["error"].is_string() && body["error_description"].as_str().unwrap().len() > 10,
        "{reply:?}"
    );
}

/// Reads the redirect as a browser would. Only the port on loopback is the client's to choose.
#[track_caller]
fn assert_leads_to_one_of(registered: &[&str], reply: &Reply) {
    let mut url = Url::parse(reply.header("Location").unwrap()).unwrap();
    if url.scheme() == "http" && url.host_str() == Some("127.0.0.1") {
        url.set_port(Some(7)).unwrap();
    }
    let added = |uri: &&str| url.as_str().strip_prefix(uri);
    let is_answer = |added: &str| {
        added.starts_with(['?', '&'])
            && ["code=", "error="].iter().any(|it| added[1..].starts_with(it))
    };
    assert!(registered.iter().filter_map(added).any(is_answer), "{reply:?}");
}

#[tokio::test]
async fn a_person_is_sent_only_to_a_registered_uri_and_with_a_code_only_after_consent() {
    let site = TestSite::open().await;
    // With these on, a spoiled client_id would be a URL to fetch.
    site.load(json!({"doctype": "OAuth Settings", "enable_client_id_metadata_documents": 0}));
    let registered = [CALLBACK, LOOPBACK];
    let client = Client::register(&site, json!({"redirect_uris": registered})).await;
    let (browser, mut fuzzer) = (site.browser_of(CLERK).await, Fuzzer::new(300, WORDS));
    while fuzzer.goes_on() {
        let path = client
            .authorize_path(&[("redirect_uri", fuzzer.pick(&registered)), ("scope", "mcp:read")]);
        let query = path.split_once('?').unwrap().1;
        let correct = Parameters(form_urlencoded::parse(query.as_bytes()).into_owned().collect());
        let sent = correct.spoiled(&mut fuzzer);
        fuzzer.tries(format!("{sent:?}"));

        let page = browser.open(&format!("/oauth/authorize?{}", sent.encoded())).await;
        assert!(page.status == 200 || sent.0 != correct.0, "{page:?}");
        let is_asked = page.status == 200;
        let reply = match page.status {
            400 if page.header("Location").is_none() => continue,
            200 => {
                fuzzer.was_accepted();
                assert!(
                    sent.agree(&correct, &["client_id", "response_type", "code_challenge_method"])
                );
                assert_eq!(sent.only("code_challenge").map(str::len), Some(43));
                browser.submit(&Form::with(&page, "decision").set("decision", "allow")).await
            }
            _ => page,
        };
        let answer = callback(&reply);
        assert_leads_to_one_of(&registered, &reply);
        assert_eq!(answer.contains_key("code"), is_asked, "{reply:?}");
        assert_eq!(answer.contains_key("error_description"), !is_asked, "{reply:?}");
        assert!(sent.only("state").is_none_or(|state| state == answer["state"]), "{reply:?}");
    }
    fuzzer.finish();
}

#[tokio::test]
async fn tokens_are_given_only_for_the_whole_proof() {
    const PROOF: [&str; 4] = ["grant_type", "client_id", "client_secret", "refresh_token"];
    let site = TestSite::open().await;
    let client =
        Client::register(&site, json!({"token_endpoint_auth_method": "client_secret_post"})).await;
    let (browser, mut fuzzer) = (site.browser_of(CLERK).await, Fuzzer::new(300, WORDS));
    let mut refresh_token: Option<String> = None;
    while fuzzer.goes_on() {
        let (form, more_proof): (_, &[_]) = match refresh_token.take().filter(|_| fuzzer.one_in(2))
        {
            Some(token) => {
                let changes = [
                    ("grant_type", "refresh_token"),
                    ("refresh_token", &token),
                    ("code_verifier", ""),
                    ("redirect_uri", ""),
                ];
                (client.exchange_form("", &changes), &[])
            }
            None => {
                let code = client.code(&browser, &[("scope", "mcp:read")]).await;
                (client.exchange_form(&code, &[]), &["code", "code_verifier", "redirect_uri"])
            }
        };
        let correct = Parameters(form.into_iter().collect());
        // A refusal spends nothing, so the same proof serves until it is accepted.
        let (sent, reply) = loop {
            let sent = correct.spoiled(&mut fuzzer);
            fuzzer.tries(format!("{sent:?}"));
            let reply = site.post("/oauth/token").form(&sent.0).fetch().await;
            if reply.status == 200 || sent.0 == correct.0 {
                break (sent, reply);
            }
            assert_names_a_cause(&reply);
        };
        let tokens = Tokens::of(&reply);
        fuzzer.was_accepted();
        assert!(sent.agree(&correct, &PROOF) && sent.agree(&correct, more_proof));
        assert!(tokens.scope == "mcp:read" && works(&site, &tokens.access).await);
        refresh_token = Some(tokens.refresh);
    }
    fuzzer.finish();
}

#[tokio::test]
async fn only_a_safe_redirect_uri_is_registered() {
    let site = TestSite::open().await;
    let (browser, mut fuzzer) = (site.browser_of(CLERK).await, Fuzzer::new(250, WORDS));
    while fuzzer.goes_on() {
        let uri = fuzzer.pick(&[
            CALLBACK,
            LOOPBACK,
            "http://[::1]/",
            "http://localhost",
            "app.example:/back",
        ]);
        let mut metadata = json!({"redirect_uris": [uri], "client_name": "Pad", "grant_types": ["refresh_token"], "scope": "mcp:read"});
        match fuzzer.below(3) {
            0 => {
                let key = fuzzer.pick(&[
                    "redirect_uris",
                    "client_name",
                    "grant_types",
                    "scope",
                    "token_endpoint_auth_method",
                ]);
                fuzzer.spoil_json(&mut metadata[key]);
            }
            _ => metadata["redirect_uris"][0] = fuzzer.spoil(uri, 2100).into(),
        }
        fuzzer.tries(&metadata);
        let reply = register(&site, metadata.clone()).await;
        if reply.status == 429 {
            site.execute("DELETE FROM synapse_throttle").await;
            continue;
        } else if reply.status != 201 {
            assert_names_a_cause(&reply);
            continue;
        }
        fuzzer.was_accepted();
        let client = reply.json();
        assert_eq!(client["redirect_uris"], metadata["redirect_uris"]);
        let uri = client["redirect_uris"][0].as_str().unwrap();
        let url = Url::parse(uri).unwrap();
        let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        assert!(
            !matches!(url.scheme(), "javascript" | "data")
                && (url.scheme() != "http" || is_loopback)
        );
        assert!(url.fragment().is_none() && url.username().is_empty() && url.password().is_none());

        // What was stored leads to the same place, with the answer in its query.
        let ask = [("client_id", client["client_id"].as_str().unwrap()), ("redirect_uri", uri)];
        let ask = Parameters(ask.map(|(name, value)| (name.into(), value.into())).into());
        let reply = browser.open(&format!("/oauth/authorize?{}", ask.encoded())).await;
        assert_eq!(callback(&reply)["error"], "invalid_request");
        let led_to = Url::parse(reply.header("Location").unwrap()).unwrap();
        assert_eq!(led_to[..url::Position::AfterPath], url[..url::Position::AfterPath]);
    }
    fuzzer.finish();
}
