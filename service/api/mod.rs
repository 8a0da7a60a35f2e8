//! The HTTP edge: parse, call the application, render.

mod audits;
mod batches;
mod coverage;
mod experiments;
mod extract;
mod gates;
mod openapi;
mod ops;
mod principals;
mod problem;
mod reply;
mod repos;
mod routes;
mod runs;
mod server;
mod tasks;
mod trials;
mod verifying;
mod webhooks;
mod weekly;

pub use problem::status;
pub use server::connections::Connection;
pub(crate) use server::serve;
