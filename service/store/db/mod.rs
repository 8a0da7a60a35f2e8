//! Connecting, the schema, grants, dumps, and what every query shares.

pub(super) mod blobs;
pub(super) mod catalog;
pub(super) mod connect;
pub(super) mod dump;
pub(super) mod error;
pub(super) mod fields;
pub(super) mod grants;
pub(super) mod liveness;
pub(super) mod pages;
pub(super) mod restore;
pub(super) mod schema;
pub(super) mod tls;
