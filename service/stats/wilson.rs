//! The Wilson score interval.

/// The normal quantile of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The 95% interval for a proportion; undefined with no trials.
pub fn wilson(successes: u64, trials: u64) -> Option<[f64; 2]> {
    let (k, n, z2) = (successes as f64, trials as f64, Z_95 * Z_95);
    let centre = (k + z2 / 2.0) / (n + z2);
    let reach = Z_95 * (k * (n - k) / n + z2 / 4.0).sqrt() / (n + z2);
    let bounds =
        [if successes == 0 { 0.0 } else { centre - reach }, if successes == trials { 1.0 } else { centre + reach }];
    (trials > 0 && successes <= trials).then_some(bounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_statsmodels() {
        for (k, n, expected) in [
            (1, 1079, [0.000164, 0.005231]),
            (7, 1079, [0.003146, 0.013330]),
            (24, 24, [0.862024, 1.0]),
            (3, 14, [0.075714, 0.475892]),
            (0, 10, [0.0, 0.277533]),
        ] {
            assert_eq!(wilson(k, n).unwrap().map(|bound| (bound * 1e6).round() / 1e6), expected);
        }
        assert_eq!(wilson(0, 0), None);
    }
}
