//! Other tools' files, in and out.

pub mod archive;
pub mod csv;
pub mod dsse;
pub mod export;
pub mod folder;
mod gzip;
pub mod humaneval;
pub mod junit;
pub mod old_ledger;
pub mod records;
pub mod trial_log;
