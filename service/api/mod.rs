//! The HTTP edge: parse, call the application, render.

mod batches;
mod body;
mod coverage;
mod extract;
mod health;
mod linger;
mod openapi;
mod principals;
mod problem;
mod routes;
mod server;
mod tasks;
mod trials;
mod verifying;
mod webhooks;
mod weekly;

pub use problem::status;
pub use server::serve;
