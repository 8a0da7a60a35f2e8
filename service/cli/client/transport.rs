//! One request: its address, its retries, and what its failure means.

use std::{
    io::Write,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use reqwest::{
    Method, Request, RequestBuilder, StatusCode, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER},
    redirect,
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;
use uuid::Uuid;

use crate::{
    cli::terminal::{Declined, note, refusal},
    domain::{address::is_this_machine, text::clip},
    http_client,
};

/// A server that has never answered is probably not running; one that has is probably restarting.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_WITH_A_FULL_QUEUE: Duration = Duration::from_secs(600);
/// An export is silent while the server compares its tables with the ledger.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
const SLOWEST_UPLOAD_BYTES_PER_SECOND: usize = 100_000;

pub struct Transport {
    http: reqwest::Client,
    base: Url,
    has_answered: AtomicBool,
}

impl Transport {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let usable = |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none();
        let base = Url::parse(url.trim()).ok().filter(usable).ok_or_else(|| {
            refusal("--url or PROCTOR_URL must be an address such as http://127.0.0.1:7780, with no password")
        })?;
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let mut value = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
                .map_err(|_| refusal("the token holds a line break or a control character"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let is_local_http = is_this_machine(&base) && base.scheme() != "https";
        let builder = if is_local_http { http_client::plain_builder() } else { http_client::builder() };
        let mut http = builder
            .user_agent(concat!("proctor/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .connect_timeout(Duration::from_secs(10))
            // Following a redirect would turn a POST into a GET.
            .redirect(redirect::Policy::none());
        if is_this_machine(&base) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, base, has_answered: AtomicBool::new(false) })
    }

    pub fn get(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::GET, path).repeatable()
    }

    pub fn post(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::POST, path)
    }

    pub fn put(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::PUT, path).repeatable()
    }

    pub fn delete(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::DELETE, path).repeatable()
    }

    fn call(&self, method: Method, path: &[&str]) -> Call<'_> {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().extend(path);
        Call { transport: self, request: self.http.request(method, url), repeatable: false }
    }

    async fn exchange(&self, request: Request) -> reqwest::Result<Reply> {
        Reply::read(self.http.execute(request).await?).await
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let (base, connected) = (&self.base, !error.is_connect());
        let error = anyhow::Error::from(error);
        let cause = error.root_cause();
        match connected {
            true => anyhow!("no reply came from {base}: {cause}"),
            false => anyhow!("cannot reach {base}: {cause}. Start `proctor serve`, or set --url or PROCTOR_URL"),
        }
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body).with_context(|| format!("{} does not answer as Proctor does", self.base))
    }
}

pub struct Call<'a> {
    transport: &'a Transport,
    request: RequestBuilder,
    repeatable: bool,
}

impl Call<'_> {
    pub fn query(self, query: &impl Serialize) -> Self {
        Self { request: self.request.query(query), ..self }
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        Self { request: self.request.json(body), ..self }
    }

    pub fn body(self, content_type: &str, body: Bytes) -> Self {
        Self { request: self.request.header(CONTENT_TYPE, content_type).body(body), ..self }
    }

    /// The request may be sent again even if the server may have acted on it.
    pub fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    pub fn idempotency_key(self) -> Self {
        Self { request: self.request.header("Idempotency-Key", Uuid::new_v4().to_string()), ..self }.repeatable()
    }

    pub async fn reply<T: DeserializeOwned>(self) -> Result<T> {
        let transport = self.transport;
        transport.parse(&self.bytes().await?)
    }

    /// Sends once, briefly, and reads the body whatever the status.
    pub async fn probe<T: DeserializeOwned>(self) -> Result<T> {
        let reply = self.transport.exchange(self.request.timeout(Duration::from_secs(10)).build()?).await;
        self.transport.parse(&reply.map_err(|error| self.transport.unreachable(error))?.body)
    }

    /// Sends once, and writes a reply of any size as it comes. Gives the number of bytes.
    pub async fn download(self, to: &mut impl Write) -> Result<u64> {
        let Self { transport, request, .. } = self;
        let stalled = || format!("{} sent nothing for an hour", transport.base);
        let sent = timeout(LONGEST_SILENCE, request.send()).await.with_context(stalled)?;
        let mut response = sent.map_err(|error| transport.unreachable(error))?;
        if !response.status().is_success() {
            return Err(Reply::read(response).await?.into_error(&transport.base));
        }
        let mut bytes = 0;
        loop {
            let chunk = timeout(LONGEST_SILENCE, response.chunk()).await.with_context(stalled)?;
            let Some(chunk) = chunk.context("the reply was cut short")? else { return Ok(bytes) };
            to.write_all(&chunk).context("cannot write the reply")?;
            bytes += chunk.len() as u64;
        }
    }

    pub async fn bytes(self) -> Result<Bytes> {
        let Self { transport, request, repeatable } = self;
        let mut request = request.build()?;
        let size = request.body().and_then(|body| body.as_bytes()).map_or(0, <[u8]>::len);
        *request.timeout_mut() = Some(Duration::from_secs(600 + (size / SLOWEST_UPLOAD_BYTES_PER_SECOND) as u64));
        let (mut failing_since, mut backoff, mut told) = (None, Duration::from_millis(100), false);
        loop {
            let reply = transport.exchange(request.try_clone().context("the request cannot be repeated")?).await;
            let has_answered = transport.has_answered.fetch_or(reply.is_ok(), Ordering::Relaxed);
            let (patience, asked, error) = match reply {
                Ok(reply) if reply.status.is_success() => return Ok(reply.body),
                Ok(reply) => (reply.patience(repeatable), reply.retry_after(), reply.into_error(&transport.base)),
                Err(error) if !repeatable && !error.is_connect() => return Err(transport.unreachable(error)),
                Err(error) if has_answered => (PATIENCE, None, transport.unreachable(error)),
                Err(error) => (PATIENCE_AT_FIRST, None, transport.unreachable(error)),
            };
            let pause = asked.unwrap_or_default().max(backoff.mul_f64(rand::random_range(0.75..1.25)));
            let lost = failing_since.get_or_insert_with(Instant::now).elapsed().saturating_add(pause);
            if lost > patience {
                return Err(error);
            }
            if lost > PATIENCE_AT_FIRST && !std::mem::replace(&mut told, true) {
                note(format!("Trying again for up to {} s: {error}", patience.as_secs()));
            }
            tokio::time::sleep(pause).await;
            backoff = (backoff * 2).min(Duration::from_secs(5));
        }
    }
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    async fn read(response: reqwest::Response) -> reqwest::Result<Self> {
        Ok(Self { status: response.status(), headers: response.headers().clone(), body: response.bytes().await? })
    }

    fn patience(&self, repeatable: bool) -> Duration {
        match self.status.as_u16() {
            429 => PATIENCE_WITH_A_FULL_QUEUE,
            408 | 503 => PATIENCE,
            502 | 504 if repeatable => PATIENCE,
            _ => Duration::ZERO,
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        self.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
    }

    fn into_error(self, base: &Url) -> anyhow::Error {
        if let Ok(problem) = serde_json::from_slice(&self.body) {
            return Declined(problem).into();
        }
        match self.headers.get(LOCATION).and_then(|target| target.to_str().ok()) {
            Some(target) => anyhow!("{base} redirects to {target}; set --url or PROCTOR_URL to the server itself"),
            None => anyhow!("{base} answered {}: {}", self.status, clip(&String::from_utf8_lossy(&self.body), 300)),
        }
    }
}
