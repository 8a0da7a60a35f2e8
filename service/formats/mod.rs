//! Other tools' files, in and out.

pub mod archive;
pub mod backup;
pub mod csv;
pub mod dsse;
pub mod evalplus;
pub mod exercism;
pub mod export;
pub mod folder;
pub mod gitignore;
mod gzip;
pub mod harbor;
pub mod humaneval;
pub mod junit;
pub mod junit_report;
pub mod mbpp;
pub mod old_ledger;
mod parquet;
pub mod records;
pub mod swebench;
pub mod trial_log;
