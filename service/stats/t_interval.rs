//! A mean and its interval.

use super::distributions::t_95;

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// Student's interval for the mean; undefined with fewer than two values.
pub fn t_interval(values: &[f64]) -> Option<[f64; 2]> {
    let (centre, n) = (mean(values).filter(|_| values.len() > 1)?, values.len() as f64);
    let variance = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (n - 1.0);
    let reach = t_95(values.len() - 1) * (variance / n).sqrt();
    Some([centre - reach, centre + reach])
}
