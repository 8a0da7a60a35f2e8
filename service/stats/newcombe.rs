//! Newcombe's interval for the difference of two independent proportions.

use super::wilson;

/// The interval of `a / of_a - b / of_b`; undefined when a group is empty.
pub fn newcombe(a: u64, of_a: u64, b: u64, of_b: u64) -> Option<[f64; 2]> {
    let ([a_low, a_high], [b_low, b_high]) = (wilson(a, of_a)?, wilson(b, of_b)?);
    let (a, b) = (a as f64 / of_a as f64, b as f64 / of_b as f64);
    Some([a - b - (a - a_low).hypot(b_high - b), a - b + (a_high - a).hypot(b - b_low)])
}
