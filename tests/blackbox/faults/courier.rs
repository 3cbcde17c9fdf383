//! Taking one call to a node, well or badly, and saying what came of it.

use std::io;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::support::{Agent, PATIENCE, TestSite};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manners {
    Polite,
    /// Half of the calls are sent slowly, broken off, or not waited for.
    Rude,
}

pub(super) enum Outcome {
    Answered(Value),
    /// 503, which promises that nothing was changed.
    PutOff,
    /// The node is down.
    NotSent,
    /// It may or may not have run.
    Unanswered,
    /// What no fault excuses.
    Wrong(String),
}

#[derive(Clone)]
pub(super) struct Courier {
    agent: Agent,
    address: String,
}

impl Courier {
    pub(super) fn to(node: &TestSite, token: &str) -> Self {
        Self { agent: Agent::new(node, token), address: node.url.replace("http://", "") }
    }

    pub(super) async fn deliver(
        &self,
        tool: &str,
        arguments: &Value,
        manners: Manners,
        rng: &mut StdRng,
    ) -> Outcome {
        let params = json!({"name": tool, "arguments": arguments});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let body = body.to_string();
        let delivery = async {
            match (manners, rng.random_range(0..6)) {
                (Manners::Rude, 0) => self.dribble(&body, rng).await,
                (Manners::Rude, 1) => self.hang_up(&body, body.len(), rng).await,
                (Manners::Rude, 2) => {
                    self.hang_up(&body, rng.random_range(0..body.len()), rng).await
                }
                _ => Ok(self.post(body).await),
            }
        };
        match timeout(PATIENCE / 2, delivery).await {
            Ok(outcome) => outcome.unwrap_or(Outcome::Unanswered),
            Err(_) => Outcome::Wrong("it hung".into()),
        }
    }

    /// A connection on which the head of a request has been sent, and none of its body.
    pub(super) async fn announce(&self, length: usize) -> io::Result<TcpStream> {
        let (host, token) = (&self.address, &self.agent.token);
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\
             Connection: close\r\nContent-Length: {length}\r\n\r\n"
        );
        let mut stream = TcpStream::connect(host).await?;
        stream.set_nodelay(true)?;
        stream.write_all(head.as_bytes()).await?;
        Ok(stream)
    }

    async fn post(&self, body: String) -> Outcome {
        match self.agent.request().body(body).send().await {
            Ok(response) => {
                let status = response.status().as_u16();
                let advises_retry = response.headers().contains_key("Retry-After");
                let text = response.text().await;
                text.map_or(Outcome::Unanswered, |text| outcome(status, advises_retry, &text))
            }
            Err(error) if error.is_connect() => Outcome::NotSent,
            Err(_) => Outcome::Unanswered,
        }
    }

    async fn dribble(&self, body: &str, rng: &mut StdRng) -> io::Result<Outcome> {
        let mut stream = self.announce(body.len()).await?;
        for piece in body.as_bytes().chunks(body.len() / 8) {
            sleep(Duration::from_millis(rng.random_range(0..30))).await;
            stream.write_all(piece).await?;
        }
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        let (head, text) = reply.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        let status = head.split(' ').nth(1).and_then(|status| status.parse().ok());
        Ok(outcome(status.expect("a status"), head.contains("retry-after"), text))
    }

    /// Sends `length` bytes of the body, and soon closes or resets the connection.
    async fn hang_up(&self, body: &str, length: usize, rng: &mut StdRng) -> io::Result<Outcome> {
        let mut stream = self.announce(body.len()).await?;
        stream.write_all(&body.as_bytes()[..length]).await?;
        sleep(Duration::from_millis(rng.random_range(0..20))).await;
        if rng.random() {
            stream.set_zero_linger()?;
        }
        Ok(Outcome::Unanswered)
    }
}

fn outcome(status: u16, advises_retry: bool, text: &str) -> Outcome {
    let message: Value = serde_json::from_str(text).unwrap_or_default();
    let answer = &message["result"]["structuredContent"];
    match status {
        200 if answer.is_object() => Outcome::Answered(answer.clone()),
        503 if advises_retry => Outcome::PutOff,
        _ if text.contains("lost while saving") => Outcome::Unanswered,
        _ => Outcome::Wrong(format!("HTTP {status}: {text}")),
    }
}
