//! The HTTP edge: parse, call the application, render.

mod audits;
mod batches;
mod body;
mod coverage;
mod experiments;
mod extract;
mod gates;
mod health;
mod linger;
mod metrics;
mod observe;
mod openapi;
mod pressure;
mod principals;
mod problem;
mod routes;
mod server;
mod socket;
mod tasks;
mod trials;
mod verifying;
mod webhooks;
mod weekly;

pub use problem::status;
pub use server::serve;
