//! Cursors.

use std::str::FromStr;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::{
    Error, Result,
    wire::{Page, Paging},
};
use crate::store::Rows;

impl Paging {
    /// The key of the last item on the page before.
    pub(super) fn position<K: FromStr>(&self) -> Result<Option<K>> {
        let Some(cursor) = &self.cursor else { return Ok(None) };
        let key = URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok()?.parse().ok());
        key.map(Some).ok_or_else(|| Error::invalid("cursor", "pass the `next_cursor` of the page before, unchanged"))
    }

    /// How many rows to fetch: one more than a page, to learn whether another follows.
    pub(super) fn rows(&self) -> Result<i64> {
        match self.limit.unwrap_or(100) {
            limit @ 1..=1000 => Ok(i64::from(limit) + 1),
            _ => Err(Error::invalid("limit", "`limit` must be from 1 to 1000")),
        }
    }

    pub(super) fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> String) -> Result<Page<T>> {
        let more = items.len() as i64 == self.rows()? && items.pop().is_some();
        let next_cursor = items.last().filter(|_| more).map(|last| URL_SAFE_NO_PAD.encode(key(last)));
        Ok(Page { items, next_cursor })
    }

    /// For rows whose size may have ended the page early.
    pub(super) fn bounded_page<T>(&self, rows: Rows<T>, key: impl Fn(&T) -> String) -> Result<Page<T>> {
        let is_full = rows.is_full();
        let Page { items, next_cursor } = self.page(rows.items, &key)?;
        let early_end = items.last().filter(|_| is_full).map(|last| URL_SAFE_NO_PAD.encode(key(last)));
        Ok(Page { items, next_cursor: next_cursor.or(early_end) })
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, view: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(view).collect(), next_cursor: self.next_cursor }
    }
}
