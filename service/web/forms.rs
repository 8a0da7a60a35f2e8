//! Reading what a browser's forms send, and writing links.

use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};
use chrono::NaiveDate;
use serde::de::DeserializeOwned;

use super::layout::{Failure, Result};
use crate::app::{self, Fault, wire::Paging};

const PAGE_ROWS: u32 = 50;

/// A page's query. A field that was left blank is not in it.
#[derive(Clone, Debug, Default)]
pub struct Query(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let fields: Vec<(String, String)> = parse(parts.uri.query().unwrap_or_default())?;
        Ok(fields.iter().fold(Self::default(), |query, (name, value)| query.with(name, value.trim())))
    }
}

impl Query {
    /// Empty if the field is absent.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The kind of input that can hold the field: a date picker would silently drop a time of day.
    pub fn time_input(&self, name: &str) -> &'static str {
        let value = self.get(name);
        let is_date = value.parse::<NaiveDate>().is_ok_and(|date| date.to_string() == value);
        if value.is_empty() || is_date { "date" } else { "text" }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An empty value removes the field.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut fields = self.0.clone();
        fields.insert(name.to_owned(), value.to_string());
        fields.retain(|_, value| !value.is_empty());
        Self(fields)
    }

    pub fn only(&self, names: &[&str]) -> Self {
        names.iter().fold(Self::default(), |query, name| query.with(name, self.get(name)))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> app::Result<T> {
        parse(&self.encoded())
    }

    pub fn paging(&self) -> Paging {
        Paging { cursor: self.0.get("cursor").cloned(), limit: Some(PAGE_ROWS) }
    }

    pub fn link(&self, path: &str) -> String {
        if self.is_empty() { path.to_owned() } else { format!("{path}?{}", self.encoded()) }
    }

    pub fn next_page(&self, path: &str, cursor: Option<&str>) -> Option<String> {
        cursor.map(|cursor| self.with("cursor", cursor).link(path))
    }

    fn encoded(&self) -> String {
        serde_urlencoded::to_string(&self.0).unwrap_or_default()
    }
}

pub fn parse<T: DeserializeOwned>(encoded: &str) -> app::Result<T> {
    serde_urlencoded::from_str(encoded).map_err(|error| Fault::Invalid.because(format!("a field is wrong: {error}")))
}

/// `path` if it is one of our pages, so that no link can send a visitor elsewhere after a form.
pub fn own_page(path: &str) -> Option<&str> {
    let (page, _) = path.split_once('?').unwrap_or((path, ""));
    let plain = page.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte));
    (page.starts_with("/ui/") && plain && path.bytes().all(|byte| byte.is_ascii_graphic())).then_some(path)
}
