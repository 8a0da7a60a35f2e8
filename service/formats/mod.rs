//! Other tools' files, in and out.

pub mod archive;
pub mod folder;
mod gzip;
