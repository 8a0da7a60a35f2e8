//! The ledger's chain, exports and keys.

pub mod edits;
pub mod files;
pub mod key_rotation;
