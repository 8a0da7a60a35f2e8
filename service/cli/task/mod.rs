//! `proctor task`.

pub mod audit;
pub mod checkout;
pub mod list;
pub mod new;
pub mod revoke;
pub mod seal;
pub mod show;
