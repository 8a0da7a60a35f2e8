//! `proctor import humaneval`.

use crate::{
    domain::{error::InvalidInput, tree::Tree},
    formats::records::Row,
    importers::humaneval::Problem,
};

pub fn task(row: &Row) -> Result<Tree, InvalidInput> {
    row.parse::<Problem>()?.task()
}
