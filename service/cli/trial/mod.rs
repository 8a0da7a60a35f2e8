//! `proctor trial`.

pub mod attest;
pub mod cancel;
pub mod list;
pub mod replay;
pub mod show;
pub mod view;
