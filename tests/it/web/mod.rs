//! The reviewers' pages.

pub mod browser;
pub mod pages;
