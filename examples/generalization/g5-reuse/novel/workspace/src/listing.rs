use crate::build::Build;

/// The download page: one line for each build, newest first.
pub fn listing(names: &[&str]) -> String {
    let mut builds: Vec<_> = names.iter().copied().filter_map(Build::parse).collect();
    builds.sort();
    builds.iter().rev().map(|build| format!("- {}\n", build.name)).collect()
}
