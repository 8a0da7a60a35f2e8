//! Other tools' files, in and out.

pub mod archive;
pub mod folder;
mod gzip;
pub mod humaneval;
pub mod records;
