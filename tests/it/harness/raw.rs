//! HTTP by hand, for what a well-behaved client would never send.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Client, Server, waiting::PATIENCE};

pub struct Raw(TcpStream);

impl Raw {
    pub async fn connect(server: &Server) -> Self {
        Self(TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap())
    }

    /// Sends the head of the agent's submission. `framing` is the header that says how long the body is.
    pub async fn submission(server: &Server, framing: &str) -> Self {
        Self::request(server, &server.agent(), "POST /v1/trials", framing).await
    }

    /// Sends the head of a request, such as `GET /v1/me`, with the client's token.
    pub async fn request(server: &Server, client: &Client, request: &str, headers: &str) -> Self {
        let (mut raw, token) = (Self::connect(server).await, client.token.as_ref().unwrap());
        let head = format!("{request} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n{headers}\r\n\r\n");
        assert!(raw.send(head).await);
        raw
    }

    /// False once the server has closed the connection.
    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.0.write_all(bytes.as_ref()).await.is_ok()
    }

    /// The next bytes from the server: none once it has closed the connection.
    pub async fn hear(&mut self) -> String {
        let mut heard = vec![0; 1 << 16];
        let read = tokio::time::timeout(PATIENCE, self.0.read(&mut heard)).await.expect("the server stayed silent");
        String::from_utf8_lossy(&heard[..read.unwrap_or(0)]).into_owned()
    }

    pub async fn status(&mut self) -> Option<u16> {
        self.hear().await.split(' ').nth(1)?.parse().ok()
    }
}
