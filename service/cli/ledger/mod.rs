//! Commands that export and verify the ledger.

pub(super) mod export;
pub(super) mod verify;
