mod build;
mod listing;
mod prune;

pub use listing::listing;
pub use prune::to_delete;
