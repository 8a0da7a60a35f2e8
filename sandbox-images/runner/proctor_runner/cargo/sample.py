"""A crate that uses the common parts of the language, so that building it reads in most of what a real build needs."""

_MANIFEST = """
[package]
name = "sample"
version = "0.1.0"
edition = "2021"
[lib]
path = "lib.rs"
[[test]]
name = "sample"
path = "test.rs"
[workspace]
"""

_LIBRARY = """
//! A sample.
use std::{cmp::Ordering, collections::HashMap, error::Error, fmt, num::NonZeroU64, ops::Deref, ptr, str::FromStr};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name { text: String, parts: Vec<u64> }
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Fault { Empty, At(usize, char) }
const LONGEST: usize = std::mem::size_of::<NonZeroU64>() * 8;
macro_rules! ensure { ($claim:expr, $fault:expr) => { if !$claim { return Err($fault); } }; }

impl Error for Fault {}
impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self { Fault::Empty => out.write_str("empty"), Fault::At(at, c) => write!(out, "{c:?} at {at:>2}") }
    }
}
impl Deref for Name {
    type Target = str;
    fn deref(&self) -> &str { &self.text }
}
impl FromStr for Name {
    type Err = Fault;
    fn from_str(text: &str) -> Result<Self, Fault> {
        ensure!(!text.is_empty() && text.len() < LONGEST, Fault::Empty);
        let mut parts = Vec::new();
        for (at, part) in text.trim_start_matches(' ').split('.').enumerate() {
            parts.push(part.parse::<u64>().map_err(|_| Fault::At(at, '.'))?.checked_mul(10).unwrap_or(0));
        }
        Ok(Name { text: text.to_owned(), parts })
    }
}
pub fn order<T: Ord + Copy>(items: &[T], by: impl Fn(&T) -> bool) -> Option<Ordering> {
    let first = unsafe { ptr::read(items.first()?) };
    items.iter().filter(|item| by(item)).map(|item| item.cmp(&first)).find(|order| order.is_ne())
}
pub fn size(counts: &HashMap<String, Box<dyn Error>>) -> usize { let unused = 0; counts.len() }
"""

_TEST = """
use sample::{order, Name};
#[test]
fn parses() {
    let name: Name = "1.2".parse().unwrap();
    assert_eq!(format!("{:?} {}", vec![1], name.to_string()), "[1] 1.2");
    assert!(name.clone() > Name::default() && order(&[1, 2], |n| *n > 1).is_some(), "{name:?}");
}
#[test]
#[should_panic]
fn refuses() { assert_ne!("".parse::<Name>().unwrap_err().to_string(), "empty"); }
"""

SAMPLE = {"Cargo.toml": _MANIFEST, "lib.rs": _LIBRARY, "test.rs": _TEST}
