//! As little of an MCP client as calling a tool takes. It shares the cores with the server, so it
//! writes straight to a socket, and builds no more of an answer than its caller asks for.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Keeps one connection alive for each call that is under way at once.
pub(crate) struct Client {
    /// New connections go to each in turn, as a load balancer would send them.
    nodes: Vec<SocketAddr>,
    head: String,
    idle: RefCell<Vec<Connection>>,
    opened: Cell<usize>,
    answered: Cell<usize>,
}

struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
}

#[derive(Deserialize)]
struct Response<T> {
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<T> {
    structured_content: T,
    is_error: bool,
}

impl Client {
    pub(crate) fn new(nodes: Vec<SocketAddr>, token: &str) -> Self {
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
             MCP-Protocol-Version: 2025-11-25\r\n",
            nodes[0]
        );
        Self { nodes, head, idle: RefCell::default(), opened: 0.into(), answered: 0.into() }
    }

    /// Calls a tool that must succeed.
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.call_for(tool, &arguments.to_string()).await
    }

    /// The same, for arguments that are JSON already.
    pub(crate) async fn call_for<T: DeserializeOwned + Debug>(
        &self,
        tool: &str,
        arguments: &str,
    ) -> T {
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        let result: ToolResult<T> = self.request("tools/call", &params).await;
        assert!(!result.is_error, "{params} was answered with {:?}", result.structured_content);
        self.answered.update(|count| count + 1);
        result.structured_content
    }

    pub(crate) async fn request<T: DeserializeOwned>(&self, method: &str, params: &str) -> T {
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let request = format!("{}Content-Length: {}\r\n\r\n{body}", self.head, body.len());
        let mut connection = self.connection().await;
        let exchange = tokio::time::timeout(TIMEOUT, connection.exchange(&request)).await;
        let answer = exchange.expect("an answer in time").expect("an answer");
        let response: Response<T> = serde_json::from_slice(answer).unwrap_or_else(|error| {
            panic!("{params} was answered with {}: {error}", String::from_utf8_lossy(answer))
        });
        self.idle.borrow_mut().push(connection);
        response.result
    }

    /// How many calls of tools have succeeded.
    pub(crate) fn answered(&self) -> usize {
        self.answered.get()
    }

    async fn connection(&self) -> Connection {
        let idle = self.idle.borrow_mut().pop();
        if let Some(connection) = idle {
            return connection;
        }
        let turn = self.opened.replace(self.opened.get() + 1);
        let stream = TcpStream::connect(self.nodes[turn % self.nodes.len()]).await;
        let stream = stream.expect("a connection");
        stream.set_nodelay(true).expect("a connection");
        Connection { stream, received: Vec::with_capacity(16 * 1024) }
    }
}

impl Connection {
    /// Gives the body of the answer.
    async fn exchange(&mut self, request: &str) -> io::Result<&[u8]> {
        self.stream.write_all(request.as_bytes()).await?;
        self.received.clear();
        loop {
            if self.stream.read_buf(&mut self.received).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some(start) = start_of_whole_body(&self.received)? {
                return Ok(&self.received[start..]);
            }
        }
    }
}

fn start_of_whole_body(received: &[u8]) -> io::Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(received).map_err(io::Error::other)?
    else {
        return Ok(None);
    };
    let length = response.headers.iter().find(|it| it.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|it| str::from_utf8(it.value).ok()?.parse::<usize>().ok());
    match (response.code, length) {
        (Some(200), Some(length)) => Ok((received.len() >= start + length).then_some(start)),
        _ => Err(io::Error::other(String::from_utf8_lossy(received))),
    }
}
