//! The OCI registry through which task images reach other hosts.
//!
//! A tag only helps to find an image. What it leads to is checked against the sealed id, and then pulled by digest.

use std::{collections::HashMap, str::FromStr, time::Duration};

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::{RequestBuilder, Response, StatusCode, Url, header};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{SandboxError, docker::login, runtime::Runtime};
use crate::{
    domain::{Digest, InvalidInput},
    http_client,
};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// One repository, parsed from `https://[USER:PASSWORD@]HOST[:PORT]/REPOSITORY`.
#[derive(Clone)]
pub struct Registry {
    url: Url,
    pub(super) login: Option<(String, String)>,
    http: reqwest::Client,
}

/// An image that the registry holds.
#[derive(Clone, Debug)]
pub struct Located {
    /// `HOST/REPOSITORY@sha256:…`
    pub reference: String,
    pub runtime: Runtime,
    /// Such as `amd64`.
    pub architecture: String,
}

impl FromStr for Registry {
    type Err = InvalidInput;

    /// An error never repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, InvalidInput> {
        let is_name = |part: &str| {
            part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
                && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'))
        };
        let url = Url::parse(text.trim().trim_end_matches('/')).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path()[1..].split('/').all(is_name));
        let mut url =
            url.ok_or("the registry must be given as https://HOST/REPOSITORY, in lower case and with no tag")?;
        let plain = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = url.password().map(|password| (plain(url.username()), plain(password)));
        let _ = (url.set_username(""), url.set_password(None));
        let http = http_client::builder().timeout(REQUEST_TIMEOUT).build().map_err(InvalidInput::new)?;
        Ok(Self { url, login, http })
    }
}

impl Registry {
    /// Takes the login from `docker login` if the address has none.
    pub fn or_saved_login(self) -> Self {
        let saved = || login::for_registry(self.url.authority().to_owned()).and_then(|it| it.username.zip(it.password));
        Self { login: self.login.clone().or_else(saved), ..self }
    }

    /// The repository's name, as an engine spells it.
    pub fn repository(&self) -> String {
        format!("{}{}", self.url.authority(), self.url.path())
    }

    pub(crate) fn tag(image_id: &str) -> String {
        format!("image-{}", image_id.trim_start_matches("sha256:"))
    }

    pub async fn locate(&self, image_id: &str) -> Result<Located, SandboxError> {
        let missing = || SandboxError::MissingImage(image_id.to_owned());
        let found = self.get(&format!("manifests/{}", Self::tag(image_id))).await?.ok_or_else(missing)?;
        let (digest, mut manifest) = (digest_of(&found), parse::<Value>(&found)?);
        // Docker's classic store names an image by its configuration, and its containerd store by its manifest.
        if digest != image_id && manifest["config"]["digest"] != image_id {
            let tag = format!("{}:{}", self.repository(), Self::tag(image_id));
            return Err(SandboxError::Failed(format!("{tag} holds another image than {image_id}")));
        }
        let platforms = manifest["manifests"].as_array();
        if let Some(linux) = platforms.and_then(|all| all.iter().find(|one| one["platform"]["os"] == "linux")) {
            manifest = self.described("manifests", linux).await?.ok_or_else(missing)?;
        }
        let image = self.described("blobs", &manifest["config"]).await?.ok_or_else(missing)?;
        let (config, architecture) = (&image["config"], image["architecture"].as_str().unwrap_or_default().to_owned());
        let labels: HashMap<String, String> = serde_json::from_value(config["Labels"].clone()).unwrap_or_default();
        let has_volumes = config["Volumes"].as_object().is_some_and(|volumes| !volumes.is_empty());
        let runtime = Runtime::of(image_id, &labels, has_volumes)?;
        Ok(Located { reference: format!("{}@{digest}", self.repository()), runtime, architecture })
    }

    /// The document that a descriptor names, checked against its digest.
    async fn described(&self, kind: &str, descriptor: &Value) -> Result<Option<Value>, SandboxError> {
        let digest = descriptor["digest"].as_str().unwrap_or_default();
        match self.get(&format!("{kind}/{digest}")).await? {
            Some(bytes) if digest_of(&bytes) != digest => {
                Err(SandboxError::Failed(format!("the registry sent other content for {digest}")))
            }
            found => found.map(|bytes| parse(&bytes)).transpose(),
        }
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>, SandboxError> {
        let url = format!("{}/v2{}/{path}", self.url.origin().ascii_serialization(), self.url.path());
        let request = || self.http.get(&url).header(header::ACCEPT, MANIFEST_TYPES);
        let mut reply = self.send(request()).await?;
        if reply.status() == StatusCode::UNAUTHORIZED {
            let challenge = reply.headers().get(header::WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            reply = match challenge.and_then(|challenge| token_url(challenge, &self.url)) {
                Some(issuer) => self.send(request().bearer_auth(self.token(issuer).await?)).await?,
                None => self.send(self.with_login(request())).await?,
            };
        }
        if reply.status() == StatusCode::NOT_FOUND { Ok(None) } else { self.body(reply).await.map(Some) }
    }

    async fn token(&self, issuer: Url) -> Result<String, SandboxError> {
        let reply = self.send(self.with_login(self.http.get(issuer))).await?;
        let issued: Value = parse(&self.body(reply).await?)?;
        Ok(issued["token"].as_str().or(issued["access_token"].as_str()).unwrap_or_default().to_owned())
    }

    fn with_login(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Some((user, password)) => request.basic_auth(user, Some(password)),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, SandboxError> {
        request.send().await.map_err(|error| self.unavailable(error))
    }

    async fn body(&self, reply: Response) -> Result<Bytes, SandboxError> {
        let status = reply.status();
        let answer = format!("the registry {} answered {status}", self.repository());
        match status.as_u16() {
            200 => reply.bytes().await.map_err(|error| self.unavailable(error)),
            401 | 403 => Err(SandboxError::Failed(format!("{answer}; check the user and password in its address"))),
            429 | 500.. => Err(SandboxError::Unavailable(answer)),
            _ => Err(SandboxError::Failed(answer)),
        }
    }

    fn unavailable(&self, error: reqwest::Error) -> SandboxError {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        SandboxError::Unavailable(format!("the registry {} does not answer: {cause}", self.repository()))
    }
}

/// Where a `Bearer` challenge says to get a token, unless that would send the password in the clear.
fn token_url(challenge: &str, registry: &Url) -> Option<Url> {
    let (scheme, parameters) = challenge.split_once(' ')?;
    let value = |name| parameters.split_once(&format!("{name}=\""))?.1.split('"').next();
    let mut url = Url::parse(value("realm").filter(|_| scheme.eq_ignore_ascii_case("bearer"))?).ok()?;
    url.query_pairs_mut()
        .extend_pairs(value("service").map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{}:pull", &registry.path()[1..]));
    (url.scheme() == "https" || registry.scheme() == "http").then_some(url)
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", Digest::of(bytes))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SandboxError> {
    serde_json::from_slice(bytes).map_err(|error| SandboxError::Failed(format!("the registry sent no JSON: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_a_repository_and_a_login() {
        let registry: Registry = "https://ci:p%40ss@images.test:5000/team/tasks/".parse().unwrap();
        assert_eq!(registry.repository(), "images.test:5000/team/tasks");
        assert_eq!(registry.login, Some(("ci".into(), "p@ss".into())));
        for bad in ["images.test:5000/a", "https://u:secret@images.test", "https://h/Tasks", "https://h/a:1", "a:"] {
            assert!(!bad.parse::<Registry>().err().unwrap().message().contains("secret"), "{bad}");
        }
    }

    #[test]
    fn a_token_is_asked_for_only_where_the_password_stays_encrypted() {
        let registry = Url::parse("https://images.test/team/tasks").unwrap();
        let url = |challenge| token_url(challenge, &registry).map(String::from);
        assert_eq!(
            url(r#"Bearer realm="https://auth.test/t",service="images",scope="repository:x:pull,push""#).unwrap(),
            "https://auth.test/t?service=images&scope=repository%3Ateam%2Ftasks%3Apull"
        );
        assert_eq!(url(r#"Bearer realm="http://auth.test/t""#), None);
        assert_eq!(url(r#"Basic realm="https://auth.test/t""#), None);
    }
}
