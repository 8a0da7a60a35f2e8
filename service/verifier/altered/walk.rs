//! Goes through a test as it would run, into the helpers that it calls, and proposes an alteration for each assertion.
//!
//! An honest answer passes an altered assertion that it never reaches, so only those that are certain to run count.

use std::collections::BTreeSet;

use super::{
    assertions::{self, Assertion, Relation},
    literals::Distance,
    steps::{Function, Step, functions, may_leave},
    tokens::{Kind, Tokens, flatten, split},
    values::{Alternatives, Binding, DataFiles, Origin, Scope, Value, files_named},
};
use crate::domain::task::alteration::Replacement;

const MAX_CALL_DEPTH: usize = 3;
const MAX_PER_TEST: usize = 200;
/// How many rows of one loop are altered.
const MAX_ROWS: usize = 8;
const WRITES: [&str; 3] = ["write_text", "write_bytes", "writeFileSync"];

/// A way to contradict one assertion.
pub struct Proposal {
    /// The best first. A later one is tried if the reference passes the earlier ones.
    pub options: Vec<Vec<Replacement>>,
    /// Whether the best changes an expected value, which catches more than a negation does.
    pub changes_value: bool,
}

/// A trusted file of code.
pub struct Source<'a> {
    pub origin: Origin<'a>,
    pub steps: &'a [Step<'a>],
    /// Its constants.
    scope: Scope<'a>,
}

impl<'a> Source<'a> {
    pub fn new(origin: Origin<'a>, steps: &'a [Step<'a>]) -> Self {
        let bodies = functions(steps).into_iter().map(|function| &function.body[..]);
        let inputs: BTreeSet<_> = bodies.chain([steps]).flat_map(|body| inputs(body, origin, &[])).collect();
        let mut scope = Scope::default();
        for (name, tokens) in top_level(steps).into_iter().filter_map(assignment) {
            let value = Value { origin, tokens, scope: scope.clone() };
            scope = scope.with(name, Binding::One(value), inputs.contains(name));
        }
        Self { origin, steps, scope }
    }
}

pub struct Walk<'w, 'a> {
    data: &'w DataFiles<'a>,
    /// Every function, with its file.
    helpers: &'w [(&'w Source<'a>, &'a Function<'a>)],
    proposals: Vec<Proposal>,
}

/// Where the walk is.
#[derive(Clone)]
struct Frame<'f, 'a> {
    origin: Origin<'a>,
    scope: Scope<'a>,
    inputs: &'f BTreeSet<&'a str>,
    depth: usize,
}

impl<'a> Frame<'_, 'a> {
    fn value(&self, tokens: Tokens<'a>) -> Value<'a> {
        Value { origin: self.origin, tokens, scope: self.scope.clone() }
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        self.scope = self.scope.with(name, binding, self.inputs.contains(name));
    }

    /// Gives each name its column of a table, or the whole row if it is the only name.
    fn bind_rows(&mut self, names: &[&'a str], table: &Value<'a>, kind: fn(Vec<Value<'a>>) -> Binding<'a>) {
        let rows = table.items();
        for (at, name) in names.iter().enumerate() {
            let cell =
                |row: &Value<'a>| if names.len() == 1 { Some(row.clone()) } else { row.items()?.get(at).cloned() };
            match &rows {
                Some(rows) => self.bind(name, kind(rows.iter().filter_map(cell).collect())),
                None => self.bind(name, Binding::One(table.clone())),
            }
        }
    }
}

impl<'w, 'a> Walk<'w, 'a> {
    pub fn new(data: &'w DataFiles<'a>, helpers: &'w [(&'w Source<'a>, &'a Function<'a>)]) -> Self {
        Self { data, helpers, proposals: Vec::new() }
    }

    /// The statements of a script that are outside its functions.
    pub fn script(mut self, source: &Source<'a>) -> Vec<Proposal> {
        let inputs = &self.inputs(source.steps, source.origin);
        self.steps(source.steps, &mut Frame { origin: source.origin, scope: Scope::default(), inputs, depth: 0 });
        self.proposals
    }

    pub fn test(mut self, source: &Source<'a>, test: &'a Function<'a>) -> Vec<Proposal> {
        let inputs = &self.inputs(&test.body, source.origin);
        let mut frame = Frame { origin: source.origin, scope: source.scope.clone(), inputs, depth: 0 };
        test.parameters.iter().for_each(|name| frame.bind(name, Binding::Unknown));
        for &mark in &test.marks {
            if let [.., name, arguments] = mark
                && name.is("parametrize")
                && let [names, table, ..] = split(&arguments.inner, &[","])[..]
            {
                let texts = flatten(names).into_iter().filter(|token| token.kind == Kind::Text);
                let names = Vec::from_iter(texts.flat_map(|text| text.content().1.split(',')).map(str::trim));
                frame.bind_rows(&names, &frame.value(table), Binding::Column);
            }
            assertions::in_mark(mark).into_iter().for_each(|assertion| self.propose(assertion, &frame));
        }
        self.steps(&test.body, &mut frame);
        self.proposals
    }

    fn inputs(&self, steps: &'a [Step<'a>], origin: Origin<'a>) -> BTreeSet<&'a str> {
        inputs(steps, origin, &Vec::from_iter(self.helpers.iter().map(|(_, helper)| helper.name)))
    }

    /// Gives false once what follows may not run.
    fn steps(&mut self, steps: &'a [Step<'a>], frame: &mut Frame<'_, 'a>) -> bool {
        steps.iter().all(|step| self.proposals.len() < MAX_PER_TEST && self.step(step, frame))
    }

    fn step(&mut self, step: &'a Step<'a>, frame: &mut Frame<'_, 'a>) -> bool {
        match step {
            Step::Simple(tokens) => return self.statement(tokens, frame),
            Step::Block(body) => return self.steps(body, frame),
            Step::Function(function) if function.is_callback => drop(self.steps(&function.body, &mut frame.clone())),
            Step::Function(_) => {}
            Step::Guard(condition) => {
                let found = assertions::in_guard(condition, frame.origin.dialect);
                found.into_iter().for_each(|assertion| self.propose(assertion, frame));
            }
            Step::Loop { names, over, body, whole } => {
                let table = frame.value(over);
                let is_counted = flatten(over).iter().all(|token| token.kind != Kind::Word || token.is("range"));
                let is_stored = table.texts().iter().any(|name| files_named(self.data, name).next().is_some());
                if is_counted || is_stored || table.items().is_some_and(|rows| !rows.is_empty()) {
                    let mut inner = frame.clone();
                    inner.bind_rows(names, &table, Binding::Each);
                    self.steps(body, &mut inner);
                }
                return !flatten(whole).iter().any(|token| token.is("return"));
            }
            Step::Branch(tokens) => return !may_leave(tokens),
        }
        true
    }

    fn statement(&mut self, tokens: Tokens<'a>, frame: &mut Frame<'_, 'a>) -> bool {
        if let Some((name, value)) = assignment(tokens) {
            frame.bind(name, Binding::One(frame.value(value)));
            return true;
        }
        let found = assertions::in_statement(tokens, frame.origin.dialect);
        let call = tokens.split_last().filter(|(arguments, _)| arguments.opens('('));
        let name = call.and_then(|(_, path)| path.last()).map_or("", |name| name.text);
        let arguments = call.map_or(Vec::new(), |(arguments, _)| split(&arguments.inner, &[","]));
        let named = self.helpers.iter().filter(|(_, helper)| helper.name == name && !helper.is_callback);
        let helper = named.min_by_key(|(source, _)| source.origin.path != frame.origin.path);
        if let Some((source, helper)) = helper.filter(|_| frame.depth < MAX_CALL_DEPTH) {
            self.call(source, helper, &arguments, frame);
        } else if let Some(content) = arguments.last().filter(|_| WRITES.contains(&name)) {
            let place = frame.value(if arguments.len() > 1 { arguments[0] } else { &tokens[..tokens.len() - 1] });
            for file in place.texts() {
                frame.scope = frame.scope.with(file, Binding::One(frame.value(content)), false);
            }
        } else {
            found.into_iter().for_each(|assertion| self.propose(assertion, frame));
        }
        !tokens[0].is("return")
    }

    fn call(
        &mut self,
        source: &Source<'a>,
        helper: &'a Function<'a>,
        arguments: &[Tokens<'a>],
        caller: &Frame<'_, 'a>,
    ) {
        let inputs = &self.inputs(&helper.body, source.origin);
        let mut frame = Frame { origin: source.origin, scope: source.scope.clone(), inputs, depth: caller.depth + 1 };
        for (at, name) in helper.parameters.iter().enumerate() {
            let by_name = arguments.iter().filter_map(|argument| assignment(argument)).find(|(given, _)| given == name);
            let by_place = arguments.get(at).copied().filter(|argument| assignment(argument).is_none());
            let given = by_name.map(|(_, value)| value).or(by_place);
            frame.bind(name, given.map_or(Binding::Unknown, |tokens| Binding::One(caller.value(tokens))));
        }
        self.steps(&helper.body, &mut frame);
    }

    fn propose(&mut self, assertion: Assertion<'a>, frame: &Frame<'_, 'a>) {
        let (left, right) = (frame.value(assertion.left), frame.value(assertion.right));
        let mut values = match assertion.relation {
            Relation::Equal => self.expected(&left, &right, Distance::Step),
            Relation::Near => self.expected(&left, &right, Distance::Far),
            Relation::Member => membership(&left, &right),
            Relation::Other => Vec::new(),
        };
        let contradictions = assertion.contradictions.into_iter();
        let contradictions =
            contradictions.map(|rewrites| rewrites.into_iter().map(|one| left.replacement(one)).collect());
        let first = values.pop();
        let changes_value = first.is_some();
        let options = Vec::from_iter(first.into_iter().chain(contradictions));
        self.proposals.extend((!options.is_empty()).then_some(Proposal { options, changes_value }));
        let stride = values.len().div_ceil(MAX_ROWS).max(1);
        let rows = values.into_iter().step_by(stride);
        self.proposals.extend(rows.map(|row| Proposal { options: vec![row], changes_value }));
    }

    /// The expected side is the one that is stated most plainly, and the right one if both are.
    fn expected(&self, left: &Value<'a>, right: &Value<'a>, distance: Distance) -> Alternatives {
        let sides = [(right, left), (left, right)].into_iter();
        let stated = |through_calls| sides.clone().map(move |(side, _)| side.alterations(distance, through_calls));
        let exact = sides.clone().filter(|_| distance == Distance::Step);
        let in_files = exact.map(|(side, other)| side.file_alterations(other, self.data));
        stated(false).chain(in_files).chain(stated(true)).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// An honest collection may hold any made-up member, but not for a changed input as well.
fn membership<'a>(member: &Value<'a>, collection: &Value<'a>) -> Alternatives {
    let far = |value: &Value<'a>| value.alterations(Distance::Far, false).into_iter().next();
    let altered = match (far(member), collection.changed_input()) {
        (Some(member), Some(input)) => Some([member, vec![input]].concat()),
        (Some(_), None) => None,
        (None, _) => {
            let choices =
                collection.part(collection.tokens).items().filter(|_| collection.tokens[0].kind == Kind::Group);
            choices.and_then(|choices| choices.iter().map(far).collect::<Option<Vec<_>>>()).map(|all| all.concat())
        }
    };
    altered.into_iter().filter(|replacements| !replacements.is_empty()).collect()
}

/// `name = value`, with whatever declares it or gives its type.
fn assignment<'a>(tokens: Tokens<'a>) -> Option<(&'a str, Tokens<'a>)> {
    let at = tokens.iter().position(|token| token.is("=") || token.is(":="))?;
    let target = &tokens[..tokens[..at].iter().position(|token| token.is(":")).unwrap_or(at)];
    let is_plain = target.iter().all(|token| token.kind == Kind::Word && !["test", "assert"].contains(&token.text));
    Some((target.last().filter(|_| is_plain)?.text, &tokens[at + 1..]))
}

fn top_level<'a>(steps: &'a [Step<'a>]) -> Vec<Tokens<'a>> {
    let within = |step: &'a Step<'a>| match step {
        Step::Simple(tokens) => vec![*tokens],
        Step::Block(body) => top_level(body),
        _ => Vec::new(),
    };
    steps.iter().flat_map(within).collect()
}

/// The names that are used for anything but an expected value.
fn inputs<'a>(steps: &'a [Step<'a>], origin: Origin<'a>, helpers: &[&str]) -> BTreeSet<&'a str> {
    let computed = |parts: Vec<Tokens<'a>>| Vec::from_iter(parts.into_iter().filter(|part| part.len() > 1));
    let sides = |found: Vec<Assertion<'a>>| computed(found.iter().flat_map(|one| [one.left, one.right]).collect());
    let mut names = BTreeSet::new();
    for step in steps {
        let used = match step {
            Step::Simple(tokens) => {
                match (assignment(tokens), assertions::in_statement(tokens, origin.dialect), tokens) {
                    (Some((_, value)), ..) => vec![value],
                    (_, found, _) if !found.is_empty() => sides(found),
                    (.., [.., name, arguments]) if helpers.contains(&name.text) => {
                        computed(split(&arguments.inner, &[","]))
                    }
                    _ => vec![*tokens],
                }
            }
            Step::Guard(condition) => sides(assertions::in_guard(condition, origin.dialect)),
            Step::Branch(tokens) => vec![*tokens],
            Step::Block(body) | Step::Loop { body, .. } | Step::Function(Function { body, .. }) => {
                names.extend(inputs(body, origin, helpers));
                continue;
            }
        };
        let words = used.into_iter().flat_map(flatten).filter(|token| token.kind == Kind::Word);
        names.extend(words.map(|token| token.text));
    }
    names
}
