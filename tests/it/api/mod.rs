//! The API's documents.

pub mod docs;
pub mod openapi;
