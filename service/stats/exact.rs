//! Exact tests, which hold at any sample size.

use std::f64::consts::LN_2;

use super::distributions::ln_choose;

/// McNemar's p-value: the chance of a split at least this uneven, were wins and losses equally likely.
pub fn mcnemar(wins: u64, losses: u64) -> f64 {
    let (n, fewer) = (wins + losses, wins.min(losses));
    if wins.abs_diff(losses) <= 1 {
        return 1.0;
    }
    // Small counts are summed without logarithms, so that 7 to 0 is 0.015625 to the last digit.
    let tail: f64 = if n <= 1000 {
        let (mut sum, mut ways) = (1.0, 1.0);
        for k in 0..fewer {
            ways = ways * (n - k) as f64 / (k + 1) as f64;
            sum += ways;
        }
        sum * 0.5f64.powi(n as i32)
    } else {
        (0..=fewer).map(|k| (ln_choose(n, k) - n as f64 * LN_2).exp()).sum()
    };
    (2.0 * tail).min(1.0)
}

/// Fisher's p-value for `a` of `of_a` against `b` of `of_b`; undefined when a group is empty.
pub fn fisher(a: u64, of_a: u64, b: u64, of_b: u64) -> Option<f64> {
    if of_a == 0 || of_b == 0 || a > of_a || b > of_b {
        return None;
    }
    let (both, tables) = (a + b, ln_choose(of_a + of_b, a + b));
    let ln_chance = |k| ln_choose(of_a, k) + ln_choose(of_b, both - k) - tables;
    // The slack keeps rounding from dropping a table that is just as likely as the one seen.
    let seen = ln_chance(a) + 1e-7;
    let all = (both.saturating_sub(of_b)..=both.min(of_a)).map(ln_chance);
    let as_rare: f64 = all.clone().filter(|chance| *chance <= seen).map(f64::exp).sum();
    Some(as_rare / all.map(f64::exp).sum::<f64>())
}
