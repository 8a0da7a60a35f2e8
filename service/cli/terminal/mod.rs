//! Reading arguments and files, printing, and exit statuses.

mod exit;
pub(super) mod input;
mod limit;
pub(super) mod logging;
mod output;
mod progress;

pub use exit::{Declined, Exit, refusal};
pub use limit::Limit;
pub use output::{Escaping, Fields, Output, count, escaped_json, limits, note, one_line, quoted, table, time};
pub use progress::Progress;
