//! A proportion that never appears without what it was counted from.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::stats::wilson;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Rate {
    pub numerator: u64,
    pub denominator: u64,
    /// From 0 to 1; `null` when the denominator is zero.
    pub rate: Option<f64>,
    /// The 95% Wilson interval, as low and high.
    #[schema(value_type = Option<Vec<f64>>)]
    pub interval: Option<[f64; 2]>,
}

impl Rate {
    pub fn of(numerator: u64, denominator: u64) -> Self {
        let rate = (denominator > 0).then(|| numerator as f64 / denominator as f64);
        Self { numerator, denominator, rate, interval: wilson(numerator, denominator) }
    }
}

/// A share as a percentage, with enough digits that only none reads as 0% and only all as 100%.
pub fn percent(share: f64) -> String {
    let margin = 100.0 * share.min(1.0 - share);
    let digits = if margin <= 0.0 {
        0
    } else if margin >= 1.0 {
        1
    } else {
        (-margin.log10()).ceil().clamp(2.0, 9.0) as usize
    };
    format!("{:.digits$}%", 100.0 * share)
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((rate, [low, high])) = self.rate.zip(self.interval) else { return f.write_str("undefined") };
        write!(f, "{}/{} = {} ({} to {})", self.numerator, self.denominator, percent(rate), percent(low), percent(high))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_shows_its_parts_and_an_empty_one_is_undefined() {
        assert_eq!(Rate::of(1, 1079).to_string(), "1/1079 = 0.09% (0.02% to 0.52%)");
        assert_eq!(Rate::of(0, 0).to_string(), "undefined");
    }

    #[test]
    fn rounding_never_reaches_none_or_all() {
        assert_eq!([0.0, 0.000_002, 0.5, 0.999_998, 1.0].map(percent), ["0%", "0.0002%", "50.0%", "99.9998%", "100%"]);
    }
}
