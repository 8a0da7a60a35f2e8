//! The weekly report: what it holds, how it is computed, issued and corrected, and how it is written out.

mod compile;
mod corrections;
mod issue;
mod layout;
mod model;
mod trials;
mod wording;

pub(crate) use compile::provisional;
pub(crate) use corrections::changes_since;
pub use issue::issue_due;
pub use layout::{csv, html, html_body, markdown, render};
pub use model::{Change, ReportFormat, ReportStatus, WeeklyReport};
