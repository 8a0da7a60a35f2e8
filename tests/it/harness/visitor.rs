//! Visits the pages over plain HTTP, keeping cookies and the last form's token as a browser would.

use std::collections::BTreeMap;

use reqwest::{RequestBuilder, redirect::Policy};

use super::{Client, client::Reply};

#[derive(Clone)]
pub struct Visitor {
    http: reqwest::Client,
    url: String,
    pub cookies: BTreeMap<String, String>,
    pub csrf: String,
    pub headers: Vec<(&'static str, String)>,
}

impl Visitor {
    pub fn new(url: &str) -> Self {
        let http = proctor::http_client::plain_builder().no_proxy().redirect(Policy::none()).build().unwrap();
        Self { http, url: url.to_owned(), cookies: BTreeMap::new(), csrf: String::new(), headers: Vec::new() }
    }

    pub async fn signed_in(url: &str, client: &Client) -> Self {
        let mut visitor = Self::new(url);
        assert_eq!(visitor.sign_in(client.token.as_deref().unwrap(), "").await.status, 303);
        visitor.read("/ui/tasks").await;
        visitor
    }

    pub async fn sign_in(&mut self, token: &str, next: &str) -> Reply {
        self.read("/ui/sign-in").await;
        self.post("/ui/sign-in", &[("token", token), ("next", next)]).await
    }

    pub async fn get(&mut self, path: &str) -> Reply {
        self.send(self.http.get(format!("{}{path}", self.url))).await
    }

    /// The HTML of a page that must be there.
    pub async fn read(&mut self, path: &str) -> String {
        let reply = self.get(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
        reply.text()
    }

    pub async fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let fields = [fields, &[("csrf", &self.csrf)]].concat();
        self.send(self.http.post(format!("{}{path}", self.url)).form(&fields)).await
    }

    async fn send(&mut self, request: RequestBuilder) -> Reply {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let reply = Reply::to(request.header("cookie", cookies.join("; "))).await;
        for line in reply.headers.get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.to_owned(), value.to_owned());
        }
        if let Some((_, rest)) = reply.text().split_once(r#"name="csrf" value=""#) {
            self.csrf = rest.split('"').next().unwrap().to_owned();
        }
        reply
    }
}
