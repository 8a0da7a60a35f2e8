//! How much of a list is shown.

use std::num::NonZeroUsize;

use anyhow::Result;
use serde::Serialize;

use super::output::{Output, note};

#[derive(clap::Args)]
pub struct Limit {
    /// The most to list
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Limit {
    /// One more than is shown, to learn whether any are left out.
    pub fn to_fetch(&self) -> usize {
        if self.all { usize::MAX } else { self.limit.get().saturating_add(1) }
    }

    /// Prints the items within the limit. `first` is a word such as "newest", for the note that says so.
    pub fn print<T: Serialize>(
        &self,
        out: Output,
        items: &[T],
        first: &str,
        text: impl Fn(&[T]) -> String,
    ) -> Result<()> {
        let shown = &items[..items.len().min(self.to_fetch() - 1)];
        out.result(&shown, || text(shown))?;
        if shown.len() < items.len() {
            note(format!("These are the {first} {}; --all lists the rest.", self.limit));
        }
        Ok(())
    }
}
