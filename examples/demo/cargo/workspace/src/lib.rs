pub fn merge(spans: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
    todo!("merge {spans:?}")
}
