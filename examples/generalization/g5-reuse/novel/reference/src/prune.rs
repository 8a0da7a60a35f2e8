use crate::build::Build;

/// The builds to delete, oldest first, so that only the `keep` newest remain.
pub fn to_delete(names: &[&str], keep: usize) -> Vec<String> {
    let mut builds: Vec<_> = names.iter().copied().filter_map(Build::parse).collect();
    builds.sort();
    builds.truncate(builds.len().saturating_sub(keep));
    builds.iter().map(|build| build.name.to_owned()).collect()
}
