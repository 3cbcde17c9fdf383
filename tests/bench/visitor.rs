//! Someone who has signed in to the desk.

use std::time::{Duration, Instant};

use crate::dataset::PASSWORD;
use crate::site::Site;

pub(crate) const ACTIVITY: &str = "/app/-/activity";

pub(crate) struct Visitor {
    http: reqwest::Client,
    site_url: String,
}

impl Visitor {
    pub(crate) async fn sign_in(site: &Site, user: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().cookie_store(true).build();
        let visitor = Self { http: http.expect("an HTTP client"), site_url: site.url() };
        let form = visitor.open("/login").await;
        let (_, rest) = form.split_once(r#"name="csrf_token" value=""#).expect("a login form");
        let (token, _) = rest.split_once('"').expect("a token");
        let form = [("csrf_token", token), ("usr", user), ("pwd", PASSWORD), ("next", "/healthz")];
        let login = visitor.http.post(format!("{}/login", visitor.site_url)).form(&form);
        login.send().await.and_then(reqwest::Response::error_for_status).expect(user);
        visitor
    }

    pub(crate) async fn open(&self, path: &str) -> String {
        let response = self.http.get(format!("{}{path}", self.site_url)).send().await;
        response
            .and_then(reqwest::Response::error_for_status)
            .expect(path)
            .text()
            .await
            .expect(path)
    }

    pub(crate) async fn time(&self, path: &str, proof: &str) -> Duration {
        let started = Instant::now();
        let page = self.open(path).await;
        let time = started.elapsed();
        assert!(page.contains(proof), "{path} does not show {proof}");
        time
    }
}
