/// The builds to delete, oldest first, so that only the `keep` newest remain.
pub fn to_delete(names: &[&str], keep: usize) -> Vec<String> {
    todo!("choose from {names:?}, keeping {keep}")
}
