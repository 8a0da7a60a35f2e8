//! The bugs that are injected into Python and Rust source.

use std::path::Path;

use crate::generate::{mutants::mutants, syntax::Syntax};

/// Each mutant's first changed line.
fn changed(path: &str, source: &str) -> Vec<String> {
    let line = |text: String, number: u32| text.lines().nth(number as usize - 1).unwrap_or("").trim().to_owned();
    mutants(path, source).iter().map(|mutant| line(mutant.apply(source), mutant.line)).collect()
}

#[test]
fn python_mutants_read_like_natural_mistakes() {
    let source = "class A:\n    def f(self, a, b) -> int:\n        if not a:\n            return min(a, b)\n        \
                  return a is not b\n";
    assert_eq!(changed("m.py", source), ["if a:", "return max(a, b)", "return a is b"]);
    assert_eq!(mutants("m.py", source)[0].function.as_deref(), Some("A.f"));
}

#[test]
fn rust_mutants_read_like_natural_mistakes() {
    let source = "impl<T> A<T> {\n    fn f(&self, n: u8) -> bool {\n        self.0 as u8 <= n\n    }\n}\n";
    assert_eq!(changed("m.rs", source), ["self.0 as u8 >= n"]);
    assert_eq!(mutants("m.rs", source)[0].function.as_deref(), Some("A::f"));
}

#[test]
fn what_is_not_behaviour_is_never_mutated() {
    let python = "'''a < b'''\nif TYPE_CHECKING:\n    X = 1\nY = int | str\n@cache(1)\n\
                  def f(a: Literal[1] | None) -> A | B:\n    # a + 1\n    return f'{a + 1} < 2'\n\
                  if __name__ == '__main__':\n    f(1 + 2)\n";
    assert_eq!(changed("m.py", python), [""; 0]);
    let rust = "/// 1 < 2\n#[repr(align(8))]\nstruct A<const N: usize = 1>([u8; 4]);\n\
                fn f<T: A + B>(a: Vec<T>) -> Box<dyn A + B> { g::<1>(\"1 + 1\") }\n\
                #[cfg(test)]\n// why\nmod tests { fn g() -> bool { 1 < 2 } }\n#[test]\nfn t() { h(1); }\n";
    assert_eq!(changed("m.rs", rust), [""; 0]);
    assert_eq!(changed("m.txt", "a < b"), [""; 0]);
}

#[test]
fn a_byte_order_mark_and_line_endings_are_kept() {
    let clean = "def f(a, é):\n    a.append(é)\n    return a < é\n";
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let all = |source: &str| mutants("m.py", source).iter().map(|mutant| mutant.apply(source)).collect::<Vec<_>>();
    assert_eq!(all(clean).len(), 3);
    assert_eq!(all(&saved(clean)), all(clean).iter().map(|text| saved(text)).collect::<Vec<_>>());
}

#[test]
fn every_mutant_of_real_code_differs_and_parses() {
    for path in ["sandbox-images/runner/proctor_runner/cargo/libtest.py", "service/domain/submission/patch/hunk.rs"] {
        let source = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
        let found = mutants(path, &source);
        assert!(found.len() > 20, "{path} has {}", found.len());
        for mutant in found {
            let mutated = mutant.apply(&source);
            assert_ne!(mutated, source);
            assert!(!Syntax::parse(path, &mutated).unwrap().root().has_error(), "{path}: {mutant:?}");
        }
    }
}
