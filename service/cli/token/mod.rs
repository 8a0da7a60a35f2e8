//! `proctor token`.

pub mod create;
pub mod exchange;
pub mod list;
pub mod revoke;
