//! The flags that say how a project is tested, where that cannot be detected.

use clap::value_parser;

use crate::domain::task::Verifier;

#[derive(clap::Args)]
#[command(next_help_heading = "Overriding what is detected")]
pub struct ProjectArgs {
    /// `pytest` or `cargo`
    #[arg(long)]
    pub verifier: Option<Verifier>,
    /// Files or folders of the sources; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub source: Vec<String>,
    /// Files or folders of the tests; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub tests: Vec<String>,
    /// A shell line that installs what the tests need; may be repeated
    #[arg(long, value_name = "LINE")]
    pub setup: Vec<String>,
    /// An argument for pytest or `cargo test`; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub test_arg: Vec<String>,
    /// The image to start from
    #[arg(long)]
    pub image: Option<String>,
    /// The time limit of one run of the tests
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u32).range(1..=86_400))]
    pub timeout: u32,
    /// Its memory limit
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    pub memory_mb: u32,
}
