//! Pages for reviewers and authors: parse, call the application, render. They use no scripts and no outside assets.

mod chart;
mod coverage;
mod csrf;
mod deliverables;
mod experiments;
mod forms;
mod gates;
mod layout;
mod plots;
mod routes;
mod runs;
mod session;
mod show;
mod tasks;
mod trials;
mod weekly;

pub use routes::router;
