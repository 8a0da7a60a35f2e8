//! Use cases: who may do what, submitting, redaction and settings.

pub mod wire;
