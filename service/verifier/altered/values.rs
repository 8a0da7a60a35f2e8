//! Following an expected value back to the bytes that state it: a literal, a constant, a row of a table or a data file.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    assertions::{Rewrite, unbracketed},
    literals::{self, Distance},
    tokens::{Dialect, Kind, Token, Tokens, flatten, split},
};
use crate::domain::{TreePath, task::alteration::Replacement};

/// Ways to alter one assertion. Each is judged alone.
pub type Alternatives = Vec<Vec<Replacement>>;
/// The trusted files that are not code.
pub type DataFiles<'a> = BTreeMap<&'a TreePath, &'a str>;

const MAX_DEPTH: usize = 12;
/// Calls whose result follows from their arguments, whatever the submission does. Types count too.
const BUILDERS: [&str; 30] = [
    "array",
    "bytearray",
    "bytes",
    "collections",
    "complex",
    "date",
    "datetime",
    "decimal",
    "deque",
    "dict",
    "float",
    "fractions",
    "frozenset",
    "int",
    "json",
    "list",
    "math",
    "np",
    "numpy",
    "os",
    "pathlib",
    "pd",
    "set",
    "sorted",
    "statistics",
    "str",
    "timedelta",
    "torch",
    "tuple",
    "vec",
];
const CONVERSIONS: [&str; 7] = ["to_string", "to_owned", "to_vec", "into", "iter", "into_iter", "clone"];
const EXPECTED_KEYS: [&str; 6] = ["expected", "expect", "want", "output", "result", "expected_output"];

#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub path: &'a TreePath,
    pub dialect: Dialect,
}

/// An expression, with what its names meant where it stands.
#[derive(Clone)]
pub struct Value<'a> {
    pub origin: Origin<'a>,
    pub tokens: Tokens<'a>,
    pub scope: Scope<'a>,
}

#[derive(Clone)]
pub enum Binding<'a> {
    One(Value<'a>),
    /// A column of a parametrised test. Each row is a test of its own, so all are altered at once.
    Column(Vec<Value<'a>>),
    /// What a loop gives its variable.
    Each(Vec<Value<'a>>),
    Unknown,
}

/// The names that are bound, the latest first.
#[derive(Clone, Default)]
pub struct Scope<'a>(Option<Rc<Entry<'a>>>);

struct Entry<'a> {
    name: &'a str,
    binding: Binding<'a>,
    /// Whether the submission may be given it too, so that changing it would contradict nothing.
    is_input: bool,
    outer: Scope<'a>,
}

impl Drop for Entry<'_> {
    /// A long chain would overflow the stack if each entry dropped the next.
    fn drop(&mut self) {
        self.binding = Binding::Unknown;
        let mut outer = self.outer.0.take();
        while let Some(mut entry) = outer.and_then(Rc::into_inner) {
            outer = entry.outer.0.take();
        }
    }
}

impl<'a> Scope<'a> {
    pub fn with(&self, name: &'a str, binding: Binding<'a>, is_input: bool) -> Self {
        Self(Some(Rc::new(Entry { name, binding, is_input, outer: self.clone() })))
    }

    fn find(&self, name: &str) -> Option<&Entry<'a>> {
        std::iter::successors(self.0.as_deref(), |entry| entry.outer.0.as_deref()).find(|entry| entry.name == name)
    }
}

impl<'a> Value<'a> {
    pub fn part(&self, tokens: Tokens<'a>) -> Self {
        Self { tokens, ..self.clone() }
    }

    pub fn replacement(&self, (bytes, text): Rewrite) -> Replacement {
        Replacement { file: self.origin.path.clone(), bytes, text }
    }

    /// Without brackets, references and conversions around it.
    fn bare(&self) -> Tokens<'a> {
        let mut tokens = self.tokens;
        loop {
            tokens = match unbracketed(tokens) {
                [sign, rest @ ..] if ["&", "*", "-", "new"].contains(&sign.text) => rest,
                [rest @ .., dot, name, _] if dot.is(".") && CONVERSIONS.contains(&name.text) => rest,
                bare => return bare,
            };
        }
    }

    /// What a name stands for, or else this value.
    fn resolved(&self) -> Self {
        let next =
            |value: &Self| match (value.bare(), value.bare().first().and_then(|name| value.scope.find(name.text))) {
                ([_], Some(Entry { binding: Binding::One(next), .. })) => Some(next.clone()),
                _ => None,
            };
        std::iter::successors(Some(self.clone()), next).take(MAX_DEPTH).last().unwrap_or_else(|| self.clone())
    }

    /// The items of a list, tuple or table that is written out.
    pub fn items(&self) -> Option<Vec<Self>> {
        let value = self.resolved();
        let group = match value.bare() {
            [group] => group,
            [.., name, group] if name.is("param") || name.is("!") => group,
            [_, .., group] if group.opens('{') && value.origin.dialect == Dialect::Go => group,
            _ => return None,
        };
        let is_computed = group.inner.iter().any(|token| ["for", "*", ";"].contains(&token.text));
        let items = split(&group.inner, &[","]).into_iter().map(|item| value.part(item));
        (group.kind == Kind::Group && !is_computed).then(|| items.collect())
    }

    fn field(&self, key: &str) -> Option<Self> {
        self.items()?.into_iter().find_map(|item| match item.tokens {
            [name, colon, rest @ ..] if name.content().1 == key && colon.is(":") => Some(item.part(rest)),
            _ => None,
        })
    }

    /// Alterations of a value that is stated in the source. `through_calls` admits `Point(1, 2)` and its like.
    pub fn alterations(&self, distance: Distance, through_calls: bool) -> Alternatives {
        self.alter(distance, through_calls, 0)
    }

    fn alter(&self, distance: Distance, through_calls: bool, depth: usize) -> Alternatives {
        let alter = |value: &Self| value.alter(distance, through_calls, depth + 1);
        let dialect = self.origin.dialect;
        let literal = |token| literals::altered(token, distance, dialect).map(|edit| vec![self.replacement(edit)]);
        let first_of_each = |values: &[Self]| {
            let all: Vec<_> = values.iter().filter_map(|value| alter(value).into_iter().next()).flatten().collect();
            Vec::from_iter((!all.is_empty()).then_some(all))
        };
        let named = |name: &str, key: Option<&str>| {
            let select = |value: &Self| key.map_or(Some(value.clone()), |key| value.field(key));
            let selected = |values: &[Self]| Vec::from_iter(values.iter().filter_map(select));
            match self.scope.find(name).filter(|entry| !entry.is_input || key.is_some()).map(|entry| &entry.binding) {
                Some(Binding::One(value)) => select(value).iter().flat_map(alter).collect(),
                Some(Binding::Column(rows)) => first_of_each(&selected(rows)),
                Some(Binding::Each(rows)) => selected(rows).iter().flat_map(alter).collect(),
                _ => Vec::new(),
            }
        };
        if depth > MAX_DEPTH {
            return Vec::new();
        }
        if let Some(name) = variable(self.bare(), dialect) {
            return named(name, None);
        }
        match self.bare() {
            [only] if only.kind != Kind::Group => literal(only).map_or_else(|| named(only.text, None), |one| vec![one]),
            [.., last] if self.bare().iter().all(|token| token.kind == Kind::Text) => Vec::from_iter(literal(last)),
            [name, dot, key] if dot.is(".") && is_expected_key(key.text) => named(name.text, Some(key.text)),
            [name, key] if key.opens('[') && key.inner.len() == 1 && is_expected_key(key.inner[0].content().1) => {
                named(name.text, Some(key.inner[0].content().1))
            }
            [path @ .., arguments] if arguments.opens('(') && is_builder(path) && through_calls => {
                let arguments = split(&arguments.inner, &[","]).into_iter();
                first_of_each(&Vec::from_iter(arguments.map(|argument| self.part(after_key(argument)))))
            }
            [path @ .., fields] if fields.opens('{') && is_builder(path) && through_calls => {
                alter(&self.part(std::slice::from_ref(fields)))
            }
            [empty] if empty.inner.is_empty() && matches!(dialect, Dialect::Python | Dialect::Braces) => {
                let filling = if empty.opens('{') { "0: 0" } else { "0," };
                vec![vec![self.replacement((empty.start + 1..empty.start + 1, filling.to_owned()))]]
            }
            _ => {
                let items = self.items().unwrap_or_default().into_iter().rev();
                let mut each = items.map(|item| alter(&item.part(after_key(item.tokens))));
                each.find(|alternatives| !alternatives.is_empty()).unwrap_or_default()
            }
        }
    }

    /// A step in the last literal that this value is computed from.
    pub fn changed_input(&self) -> Option<Replacement> {
        let value = self.resolved();
        let arguments = value.tokens.iter().filter(|token| token.opens('(')).flat_map(|group| flatten(&group.inner));
        let mut literals = arguments.filter(|token| matches!(token.kind, Kind::Number | Kind::Text)).rev();
        let rewrite = literals.find_map(|token| literals::altered(token, Distance::Step, value.origin.dialect))?;
        Some(value.replacement(rewrite))
    }

    /// The strings in this expression, and in those that its names stand for.
    pub fn texts(&self) -> BTreeSet<&'a str> {
        let (mut texts, mut pending, mut seen) = (BTreeSet::new(), vec![self.clone()], BTreeSet::new());
        while let Some(value) = pending.pop() {
            for token in flatten(value.tokens) {
                if token.kind == Kind::Text {
                    texts.insert(token.content().1);
                } else if token.kind == Kind::Word
                    && seen.insert(token.text)
                    && let Some(Entry { binding: Binding::One(named), .. }) = value.scope.find(token.text)
                {
                    pending.push(named.clone());
                }
            }
        }
        texts
    }

    /// Alterations of the files that this value is read from, and that `other`, which it is compared with, is not.
    pub fn file_alterations(&self, other: &Self, data: &DataFiles<'a>) -> Alternatives {
        let (texts, others) = (self.texts(), other.texts());
        let words = flatten(self.tokens).into_iter().filter(|token| token.kind != Kind::Group);
        let keys = Vec::from_iter(words.map(|token| token.content().1).filter(|word| !others.contains(word)));
        let mut found = Alternatives::new();
        for name in &texts {
            let is_own = !others.contains(name);
            for (path, content) in files_named(data, name) {
                let usable = Vec::from_iter(keys.iter().copied().filter(|key| is_own || is_expected_key(key)));
                let mut rewrites = literals::under_keys(content, &usable);
                if rewrites.is_empty() && is_own {
                    rewrites.extend(literals::last_value(path.as_str(), content));
                }
                let replacement = |(bytes, text)| vec![Replacement { file: path.clone(), bytes, text }];
                found.extend(rewrites.into_iter().map(replacement));
            }
            // A file that the test itself wrote is bound under its name.
            if let Some(Entry { binding: Binding::One(written), is_input: false, .. }) = self.scope.find(name)
                && is_own
                && name.contains('.')
            {
                found.extend(written.alterations(Distance::Step, false));
            }
        }
        found
    }
}

pub fn files_named<'d, 'a>(
    data: &'d DataFiles<'a>,
    name: &'d str,
) -> impl Iterator<Item = (&'a TreePath, &'a str)> + 'd {
    let name = name.rsplit('/').next().unwrap_or(name);
    data.iter().filter(move |(path, _)| path.name() == name).map(|(path, content)| (*path, *content))
}

fn is_expected_key(key: &str) -> bool {
    EXPECTED_KEYS.contains(&key)
}

/// The name in the shell's `$name` or `"$name"`.
fn variable<'a>(tokens: Tokens<'a>, dialect: Dialect) -> Option<&'a str> {
    match tokens {
        _ if dialect != Dialect::Shell => None,
        [sign, name] if sign.is("$") => Some(name.text),
        [only] if only.kind == Kind::Text => Some(only.content().1.strip_prefix('$')?.trim_matches(['{', '}'])),
        _ => None,
    }
}

fn is_builder(path: Tokens) -> bool {
    let is_path = path.iter().all(|token| token.kind == Kind::Word || token.is(".") || token.is("::"));
    let is_type = |token: &Token| token.text.starts_with(char::is_uppercase);
    let is_method = path.iter().any(|token| token.is("."));
    let (Some(first), Some(last)) = (path.first(), path.last()) else { return false };
    is_path && (BUILDERS.contains(&first.text) || is_type(last) || (is_type(first) && !is_method))
}

/// The value of `key: value` or `key = value`.
fn after_key<'a>(item: Tokens<'a>) -> Tokens<'a> {
    item.iter().position(|token| token.is(":") || token.is("=")).map_or(item, |at| &item[at + 1..])
}
