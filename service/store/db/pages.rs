//! Pages that are bounded by their memory as well as by their rows, since callers decide how large a row is.

use futures_util::{TryStreamExt, stream::BoxStream};
use serde_json::{Map, Value};

use crate::store::Result;

const MAX_PAGE_BYTES: usize = 8 << 20;
/// The rows of a query that are left unread still have to be received, so no query asks for more than this.
pub(in crate::store) const ROWS_PER_QUERY: usize = 64;

/// Roughly the bytes that a row takes in memory.
pub(in crate::store) trait Weigh {
    fn weight(&self) -> usize;
}

impl Weigh for Value {
    fn weight(&self) -> usize {
        match self {
            Self::String(text) => 32 + text.len(),
            Self::Array(items) => 128 + items.iter().map(Weigh::weight).sum::<usize>(),
            Self::Object(fields) => fields.weight(),
            _ => 32,
        }
    }
}

impl Weigh for Map<String, Value> {
    fn weight(&self) -> usize {
        // The smallest node of a B-tree has room for eleven entries.
        640 + self.iter().map(|(name, value)| 32 + name.len() + value.weight()).sum::<usize>()
    }
}

pub struct Rows<T> {
    pub items: Vec<T>,
    bytes: usize,
}

impl<T> Rows<T> {
    pub(in crate::store) fn new() -> Self {
        Self { items: Vec::new(), bytes: 0 }
    }

    /// Whether reading stopped for the rows' size, so that more may follow.
    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_PAGE_BYTES
    }

    /// How many rows the next query asks for, on the way to `limit`.
    pub(in crate::store) fn wanted(&self, limit: i64) -> i64 {
        (limit - self.items.len() as i64).min(ROWS_PER_QUERY as i64)
    }

    /// Adds rows until the page is full, and says whether another query is needed to reach `limit`.
    pub(in crate::store) async fn fill(&mut self, mut rows: BoxStream<'_, Result<T>>, limit: i64) -> Result<bool>
    where
        T: Weigh,
    {
        let expected = self.items.len() + self.wanted(limit) as usize;
        while !self.is_full()
            && let Some(row) = rows.try_next().await?
        {
            self.bytes += row.weight();
            self.items.push(row);
        }
        Ok(!self.is_full() && self.items.len() == expected && self.wanted(limit) > 0)
    }
}
