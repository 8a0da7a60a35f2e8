/// The builds to delete, oldest first, so that only the `keep` newest remain.
pub fn to_delete(names: &[&str], keep: usize) -> Vec<String> {
    let mut builds: Vec<_> = names.iter().filter(|name| name.ends_with(".tar")).collect();
    builds.sort_by_key(|name| name.split(['-', '.']).filter_map(|part| part.parse().ok()).collect::<Vec<u32>>());
    builds.truncate(builds.len().saturating_sub(keep));
    builds.iter().map(|name| name.to_string()).collect()
}
