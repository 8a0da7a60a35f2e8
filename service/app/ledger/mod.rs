//! Signing, exporting and attesting to the ledger.

pub(super) mod attest;
pub(super) mod export;
pub(crate) mod key_files;
pub(super) mod signer;
