//! Test ids as console logs spell them.

use proctor::domain::task::logged_ids::LoggedIds;
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn a_logged_id_stands_for_all_that_are_spelled_so_and_no_other() {
    let ids = ["t.py::f[a b]", "t.py::f[a  c]", "t.py::f[ab]", "t.py::C::g", "u.py::g[x::f]", "t.py::h[/tmp/x/y]"];
    let ids = ids.map(String::from);
    for (logged, places) in [
        ("t.py::f[a", &[0, 1][..]),
        ("t.py::f[a c]", &[1]),
        ("t.py::f[ab]", &[2]),
        ("f", &[0, 1, 2]),
        ("g", &[3, 4]),
        ("t.py::h[/y]", &[5]),
        ("t.py::f[", &[]),
        ("t.py::C", &[]),
        ("", &[]),
    ] {
        let expected: Vec<_> = places.iter().map(|&at| ids[at].as_str()).collect();
        assert_eq!(LoggedIds::of(&ids).matches(logged), expected, "{logged}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_its_parameter_a_test_is_found_whole_cut_and_bare(parameter in "[a/ :*é\\[\\]]{0,10}") {
        let id = format!("t.py::f[{parameter}]");
        for logged in [&id, id.split(' ').next().unwrap(), "f"] {
            prop_assert_eq!(LoggedIds::of([&id]).matches(logged).to_vec(), [id.as_str()]);
        }
    }
}
