//! One module per verifier: what to run and how to read its events. No I/O.
