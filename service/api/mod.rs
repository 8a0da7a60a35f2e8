//! The HTTP edge: parse, call the application, render.

mod audits;
mod batches;
mod body;
mod connections;
mod coverage;
mod experiments;
mod extract;
mod gates;
mod health;
mod json_size;
mod linger;
mod metrics;
mod observe;
mod openapi;
mod pressure;
mod principals;
mod problem;
mod reply;
mod routes;
mod server;
mod socket;
mod tasks;
mod trials;
mod verifying;
mod webhooks;
mod weekly;

pub use connections::Connection;
pub use problem::status;
pub use server::serve;
