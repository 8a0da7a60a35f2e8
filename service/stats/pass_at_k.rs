//! pass@k.

/// The chance that `k` samples drawn from `n`, of which `c` pass, hold a pass: 1 - C(n-c, k) / C(n, k).
///
/// It is an unbiased estimate of pass@k. There is none when `k` is zero or more than `n`, or `c` is more than `n`.
pub fn pass_at_k(n: u64, c: u64, k: u64) -> Option<f64> {
    if k == 0 || k > n || c > n {
        return None;
    }
    if n - c < k {
        return Some(1.0);
    }
    // A product of ratios, because the binomial coefficients themselves overflow.
    Some(1.0 - (0..c).map(|drawn| 1.0 - k as f64 / (n - drawn) as f64).product::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_the_binomial_formula() {
        for (n, c, k, want) in
            [(10, 3, 5, 0.916667), (200, 2, 100, 0.751256), (10000, 17, 100, 0.157173), (4, 1, 1, 0.25)]
        {
            assert!((pass_at_k(n, c, k).unwrap() - want).abs() < 1e-6, "{n} {c} {k}");
        }
        assert_eq!((pass_at_k(5, 0, 5), pass_at_k(5, 1, 5)), (Some(0.0), Some(1.0)));
    }

    #[test]
    fn too_few_samples_give_no_estimate() {
        assert_eq!([pass_at_k(3, 3, 4), pass_at_k(3, 1, 0), pass_at_k(3, 4, 1)], [None; 3]);
    }
}
