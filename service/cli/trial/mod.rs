//! `proctor trial`.

pub mod attest;
pub mod list;
pub mod replay;
pub mod show;
pub mod view;
