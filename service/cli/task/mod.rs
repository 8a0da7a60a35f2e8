//! `proctor task`.

pub mod audit;
pub mod checkout;
pub(super) mod examples;
pub(super) mod generate;
pub mod list;
pub mod new;
pub mod project;
pub mod revoke;
pub mod seal;
pub(super) mod sealing;
pub mod seals;
pub mod show;
