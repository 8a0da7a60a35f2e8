use bytes::Bytes;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use super::{Submission, TaskFolder};

/// Calls the API with one token, or with none.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    pub token: Option<String>,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// `null` unless the body is JSON.
    pub json: Value,
}

impl Client {
    pub(super) fn new(http: reqwest::Client, url: &str, token: Option<&str>) -> Self {
        Self { http, url: url.to_owned(), token: token.map(str::to_owned), headers: HeaderMap::new() }
    }

    /// Sends this header with every call.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.parse().unwrap());
        self
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.call(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.call(Method::POST, path, Some(body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.call(Method::DELETE, path, None).await
    }

    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Reply {
        let request = self.request(method, path);
        Reply::to(match body {
            Some(body) => request.json(&body),
            None => request,
        })
        .await
    }

    pub async fn upload(&self, path: &str, content_type: &str, body: impl Into<Bytes>) -> Reply {
        Reply::to(self.request(Method::POST, path).header("content-type", content_type).body(body.into())).await
    }

    pub async fn put(&self, path: &str, body: Vec<u8>) -> Reply {
        Reply::to(self.request(Method::PUT, path).body(body)).await
    }

    /// Every item of a list, following its cursors.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut request) = (Vec::new(), self.request(Method::GET, path));
        loop {
            let page = Reply::to(request).await.expect(200);
            items.extend_from_slice(page["items"].as_array().unwrap());
            let Some(cursor) = page["next_cursor"].as_str() else { return items };
            assert!(items.len() < 100_000, "{path} never ends");
            request = self.request(Method::GET, path).query(&[("cursor", cursor)]);
        }
    }

    /// Uploads a task and waits until it is sealed or refused.
    pub async fn try_seal(&self, task: &TaskFolder) -> Value {
        self.upload("/v1/tasks?wait=600", "application/gzip", task.packed()).await.expect(200)
    }

    pub async fn try_submit(&self, task: &str, submission: &Submission) -> Reply {
        self.post("/v1/trials?wait=300", submission.to(task)).await
    }

    /// Submits, and gives the trial with its verdict.
    pub async fn submit(&self, task: &str, submission: &Submission) -> Value {
        let reply = self.try_submit(task, submission).await;
        // On a busy machine, the last of a test's many trials can be queued for longer than one wait.
        if reply.status == 202 { self.finished(reply.json["id"].as_str().unwrap()).await } else { reply.expect(200) }
    }

    /// Submits without waiting, and gives the trial's id.
    pub async fn enqueue(&self, task: &str, submission: &Submission) -> String {
        let reply = self.post("/v1/trials", submission.to(task)).await;
        assert!(matches!(reply.status, 200 | 202), "HTTP {}: {}", reply.status, reply.text());
        reply.json["id"].as_str().unwrap().to_owned()
    }

    /// Waits for a trial's verdict.
    pub async fn finished(&self, id: &str) -> Value {
        self.get(&format!("/v1/trials/{id}?wait=300")).await.expect(200)
    }

    /// One sample of `/metrics`, by its name after `proctor_`, with any labels.
    pub async fn metric(&self, name: &str) -> f64 {
        let (page, prefix) = (self.get("/metrics").await.text(), format!("proctor_{name} "));
        let value = page.lines().find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_else(|| panic!("no {name} in {page}")).parse().unwrap()
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url)).headers(self.headers.clone());
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }
}

impl Reply {
    pub(super) async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = response.bytes().await.unwrap();
        Self { status, headers, json: serde_json::from_slice(&body).unwrap_or_default(), body }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Asserts the status, and gives the JSON.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json
    }

    /// Asserts a problem document of this status that mentions `named`.
    #[track_caller]
    pub fn expect_problem(&self, status: u16, named: &str) {
        assert_eq!((self.status, self.json["status"].as_u64()), (status, Some(status.into())), "{}", self.text());
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.text().contains(named), "{named:?} is not in {}", self.text());
    }
}
