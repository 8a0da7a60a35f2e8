//! `proctor import humaneval`.

use crate::{domain::tree::Tree, formats::records::Row, importers::humaneval::Problem};

pub fn task(row: &Row) -> Result<Tree, String> {
    row.parse::<Problem>()?.task()
}
