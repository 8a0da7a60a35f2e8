//! `proctor trial`.

pub mod annotate;
pub mod attest;
pub mod cancel;
mod change;
pub mod export;
mod filter;
mod junit;
pub mod list;
pub mod replay;
pub mod show;
pub mod view;
