//! `proctor import humaneval`.

use crate::{
    domain::tree::Tree,
    formats::{humaneval::Problem, records::Row},
};

pub fn task(row: &Row) -> Result<Tree, String> {
    row.parse::<Problem>()?.task()
}
