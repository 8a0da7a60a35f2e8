use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::domain::task::alteration::apply;

/// The changed lines of each candidate's best option. With no `ids`, the only result is an exit status.
fn altered(files: &[(&str, &str)], ids: &[&str]) -> Vec<String> {
    let tree = Tree::of(files);
    let tests = ids.iter().map(|id| ((*id).to_owned(), Vec::new())).collect();
    let changed_lines = |candidate: Candidate| {
        let mut changed = tree.clone();
        apply(&mut changed, &candidate.options[0]);
        let text = |tree: &Tree, path: &str| String::from_utf8(tree.get(path).unwrap().content().to_vec()).unwrap();
        let new_lines = |(path, old): &(&str, &str)| {
            let new = text(&changed, path);
            let pairs = new.lines().zip(old.lines()).filter(|(new, old)| new != old);
            Vec::from_iter(pairs.map(|(new, _)| new.split_whitespace().collect::<Vec<_>>().join(" ")))
        };
        files.iter().flat_map(new_lines).collect::<Vec<_>>().join(" / ")
    };
    candidates(&tree, &tests).into_iter().map(changed_lines).collect()
}

fn in_python_test(body: &str) -> Vec<String> {
    altered(&[("t.py", &format!("def test_it(tmp):\n    {}\n", body.replace('\n', "\n    ")))], &["t.py::test_it"])
}

#[test]
fn each_kind_of_python_assertion_is_contradicted() {
    for (assertion, expected) in [
        ("assert f(2) == 42, 'why'", "assert f(2) == 41, 'why'"),
        ("assert -10 == f(2)", "assert -11 == f(2)"),
        ("assert f(2) == 0.25", "assert f(2) == 1.25"),
        ("assert f(2) == 'caf\\xe9\\n'", "assert f(2) == 'cae\\xe9\\n'"),
        ("assert f(2) == {'a': [1, x]}", "assert f(2) == {'a': [2, x]}"),
        ("assert f(2) == []", "assert f(2) == [0,]"),
        ("assert f(2) == Point(1, y=5)", "assert f(2) == Point(2, y=4)"),
        ("assert shard('a') == shard('a')", "assert shard('a') == (shard('a'), None)"),
        ("assert f(2) == pytest.approx(0.5, abs=1)", "assert f(2) == pytest.approx(8419.0, abs=1)"),
        ("assert abs(f(9) - 3) < 1e-9", "assert abs(f(9) - 79193) < 1e-9"),
        ("assert cost(5) <= 10", "assert cost(5) < -1e999"),
        ("assert 3 in factors(12)", "assert 79193 in factors(11)"),
        ("assert 'delete' in rights", "assert not ('delete' in rights)"),
        ("assert f(2) in (1, 2)", "assert f(2) in (79191, 79192)"),
        ("assert f(2) != 3", "assert f(2) == 3"),
        ("assert f(2) == 1 or f(2) == 2", "assert not (f(2) == 1 or f(2) == 2)"),
        ("assert all(map(even, [2, 4]))", "assert not any(map(even, [2, 4]))"),
        ("assert all(map(even, f()))", "assert not (all(map(even, f())))"),
        ("self.assertEqual(f(2), True)", "self.assertEqual(f(2), False)"),
        ("self.assertIsNone(f(2))", "self.assertIsNotNone(f(2))"),
        ("with pytest.raises(KeyError): assert f(2) == 1", "with pytest.raises(FloatingPointError): assert f(2) == 1"),
        ("if f(2) != 4: raise SystemExit(1)", "if f(2) != 3: raise SystemExit(1)"),
    ] {
        assert_eq!(in_python_test(assertion), [expected]);
    }
}

#[test]
fn an_assertion_that_an_honest_answer_may_not_reach_is_left_alone() {
    for body in [
        "for x in f(): assert x == 1",
        "if f(): assert g() == 1",
        "try: f()\nexcept E as e: assert str(e) == 'x'",
        "def callback(x): assert x == 1\nf(callback)",
        "if not f(): return\nassert g() == 1",
    ] {
        assert_eq!(in_python_test(body), [""; 0], "{body}");
    }
}

#[test]
fn an_expected_value_is_altered_where_it_is_stated_unless_it_is_an_input_too() {
    assert_eq!(in_python_test("want = [7]\ngot = f(1)\nassert want == got"), ["want = [6]"]);
    assert_eq!(in_python_test("xs = [7]\nassert f(xs) == xs"), ["assert f(xs) == (xs, None)"]);
    assert_eq!(
        in_python_test("for x, y in [(1, 5), (2, 8)]:\n    assert f(x) == y"),
        ["for x, y in [(1, 5), (2, 7)]:", "for x, y in [(1, 4), (2, 8)]:"]
    );
    assert_eq!(
        in_python_test(
            "(tmp / 'e.txt').write_text('B')\nf(tmp)\nassert (tmp / 'o').read_text() == (tmp / 'e.txt').read_text()"
        ),
        ["(tmp / 'e.txt').write_text('A')"]
    );
    let tests = "LIMIT = 17\ndef test_constant(): assert f() == LIMIT\n\
        @pytest.mark.parametrize('x, want', [(1, 5), pytest.param(2, 8, id='b')])\n\
        def test_rows(x, want): assert f(x) == want\n\
        def test_helper(): support.same(f('hey'), 'HEY')\n\
        def test_file():\n  for case in load('cases.json'): assert f(case['input']) == case['expected']\n";
    let files = [
        ("t.py", tests),
        ("support.py", "def same(got, want):\n    assert got == want\n"),
        ("data/cases.json", r#"[{"expected": 3, "input": 9}]"#),
    ];
    assert_eq!(
        altered(&files, &["t.py::test_constant", "t.py::test_rows", "t.py::test_helper", "t.py::test_file"]),
        [
            "LIMIT = 16",
            "@pytest.mark.parametrize('x, want', [(1, 4), pytest.param(2, 7, id='b')])",
            "def test_helper(): support.same(f('hey'), 'HEX')",
            r#"[{"expected": 2, "input": 9}]"#,
        ]
    );
}

#[test]
fn assertions_are_found_in_other_languages() {
    for (path, source, changed) in [
        ("t.rs", "#[test] fn a() { assert_eq!(f::<'x'>(&[1]), Some(255u8)); }", ("255u8", "254u8")),
        (
            "t.rs",
            "#[test] fn a<'b>() { let want = vec![\"x\".to_string()]; assert_eq!(f(), want) }",
            ("\"x\"", "\"w\""),
        ),
        ("t.rs", "#[test] fn a() { assert!(f(1).is_err(), \"no\"); }", ("f(1).is_err()", "!(f(1).is_err())")),
        ("t.rs", "#[test] #[should_panic] fn a() { f(0); }", ("should_panic", "allow(unused)")),
        ("t.js", "test('adds', () => {\n  assert.strictEqual(add(2, 3), 5)\n})", ("5)", "4)")),
        ("t.js", "describe('a', () => { it('b', async () => expect(await f(2)).toEqual({a: 'x'})) })", ("'x'", "'w'")),
        ("t.js", "const got = f(2);\nif (got !== 7) { console.error(got); process.exit(1); }", ("7", "6")),
        ("t.go", "func TestF(t *testing.T) {\n if got := F(2); got != 7 {\n t.Fatalf(\"%d\", got)\n }\n}", ("7", "6")),
        ("T.java", "class T {\n @Test\n public void testF() {\n assertEquals(7, f(2));\n }\n}", ("7", "6")),
        ("t.c", "int main(void) {\n assert(f(2) == 7);\n return 0;\n}", ("7", "6")),
        ("t.rb", "assert_equal 7, f(2)", ("7", "6")),
        ("t.sh", "set -e\ntest \"$(printf 'a \"b' | sh f.sh)\" = 7", ("7", "6")),
        ("t.sh", "want=7\n[ \"$(sh f.sh)\" -eq \"$want\" ] || exit 1", ("7", "6")),
        ("t.sh", "if [ \"$(sh f.sh)\" != \"ok\" ]; then\n echo no\n exit 1\nfi", ("ok", "oj")),
        ("t.sh", "sh f.sh | grep -qx 42", ("42", "791942")),
        ("cases/1.out", "3 0.5\n", ("0.5", "1.5")),
    ] {
        let line = source.lines().find(|line| line.contains(changed.0)).unwrap().replacen(changed.0, changed.1, 1);
        assert_eq!(altered(&[(path, source)], &["exit"]), [line.trim()], "{source}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_gives_alterations_that_apply(
        pieces in prop::collection::vec(prop::sample::select(vec![
            "assert ", "assert_eq!", "assert", "def test_a", "fn", "test", "if ", "for ", " in ", "with ", "async ", "f", "x",
            "==", "!=", "<", "=", "-", "!", "#", "@", ",", ";", ":", ".", "(", ")", "(", ")", "[", "]", "{", "}", "()", "'", "\"",
            "'é'", "\"\"\"", "r#", "\\", "\n", "\n  ", " ", "0x", "1", "2.5e", "abs", "exit 1", "grep ", "$", "é", "=>",
        ]), 0..24),
        path in prop::sample::select(vec!["t.py", "t.rs", "t.js", "t.go", "t.sh", "expected.json", "a.out"]),
    ) {
        let tree = Tree::of(&[(path, &pieces.concat())]);
        for option in candidates(&tree, &[("exit".to_owned(), Vec::new())].into()).iter().flat_map(|one| &one.options) {
            let mut changed = tree.clone();
            apply(&mut changed, option);
            prop_assert!(str::from_utf8(changed.get(path).unwrap().content()).is_ok());
        }
    }
}
