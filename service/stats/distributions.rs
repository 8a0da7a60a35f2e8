//! The distributions behind the tests and intervals.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use rand::RngExt;

pub(super) fn ln_choose(n: u64, k: u64) -> f64 {
    let ln_factorial = |n: u64| libm::lgamma(n as f64 + 1.0);
    ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
}

/// The least value within the bounds that `reached` holds for. It must hold for all above that.
pub(super) fn bisect([mut low, mut high]: [f64; 2], reached: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = low.midpoint(high);
        if reached(middle) { high = middle } else { low = middle }
    }
    high
}

pub(super) fn normal_quantile(share: f64) -> f64 {
    bisect([-40.0, 40.0], |z| libm::erfc(-z / SQRT_2) / 2.0 >= share)
}

/// The value that Student's t stays within, either way, 95% of the time.
pub(super) fn t_95(freedom: usize) -> f64 {
    // With t = sqrt(freedom) * tan(angle), the density is a power of cos(angle), which integrates by parts.
    let within = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let even = freedom.is_multiple_of(2);
        let (mut sum, mut term) = (0.0, if even { 1.0 } else { cos });
        for power in (freedom % 2..freedom - 1).step_by(2) {
            sum += term;
            term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        }
        if even { sin * sum } else { (angle + sin * sum) / FRAC_PI_2 }
    };
    (freedom as f64).sqrt() * bisect([0.0, FRAC_PI_2], |angle| within(angle) >= 0.95).tan()
}

/// The successes in `n` tries, by inversion outwards from the mode, which takes about the square root of `n` steps.
pub(super) fn binomial(n: u64, chance: f64, random: &mut impl RngExt) -> u64 {
    if n == 0 || chance >= 1.0 {
        return n;
    }
    let (mode, odds) = ((((n + 1) as f64 * chance) as u64).min(n), chance / (1.0 - chance));
    let peak = (ln_choose(n, mode) + mode as f64 * chance.ln() + (n - mode) as f64 * (-chance).ln_1p()).exp();
    let mut left = random.random::<f64>() - peak;
    let (mut low, mut low_mass, mut high, mut high_mass, mut drawn) = (mode, peak, mode, peak, mode);
    while left > 0.0 && (low > 0 || high < n) {
        if high < n && (low == 0 || high_mass >= low_mass) {
            high_mass *= odds * (n - high) as f64 / (high + 1) as f64;
            high += 1;
            (drawn, left) = (high, left - high_mass);
        } else {
            low_mass *= low as f64 / (odds * (n - low + 1) as f64);
            low -= 1;
            (drawn, left) = (low, left - low_mass);
        }
    }
    drawn
}
