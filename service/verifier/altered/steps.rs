//! A file's statements, sorted by the one thing that matters here: whether they are certain to run.

use super::tokens::{Dialect, Kind, Token, Tokens, flatten, split};

const PYTHON_HEADERS: [&str; 13] =
    ["def", "class", "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "async", "match"];
const CONDITIONALS: [&str; 12] =
    ["if", "unless", "else", "elif", "while", "until", "for", "loop", "match", "switch", "case", "try"];
/// Calls that take a test's name and its body.
const TEST_CALLS: [&str; 7] = ["test", "it", "specify", "describe", "suite", "context", "Run"];
const FAILING: [&str; 14] = [
    "raise", "throw", "exit", "Exit", "panic", "fail", "die", "abort", "Fatal", "Fatalf", "Error", "Errorf", "Fail",
    "FailNow",
];
const LEAVING: [&str; 9] = ["return", "continue", "break", "skip", "Skip", "Skipf", "skipTest", "xfail", "exit"];

pub enum Step<'a> {
    Simple(Tokens<'a>),
    Function(Function<'a>),
    /// Statements that always run, or a class or module.
    Block(Vec<Step<'a>>),
    Loop {
        names: Vec<&'a str>,
        over: Tokens<'a>,
        body: Vec<Step<'a>>,
        whole: Tokens<'a>,
    },
    /// `if CONDITION { fail }`.
    Guard(Tokens<'a>),
    /// Statements that may not run.
    Branch(Tokens<'a>),
}

pub struct Function<'a> {
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    /// Decorators or attributes.
    pub marks: Vec<Tokens<'a>>,
    pub body: Vec<Step<'a>>,
    /// It is given to a call such as `test("name", …)`, which runs it.
    pub is_callback: bool,
}

pub fn steps<'a>(tokens: Tokens<'a>, dialect: Dialect) -> Vec<Step<'a>> {
    match dialect {
        Dialect::Python => python(tokens, 0),
        Dialect::Shell => shell(tokens),
        _ => braces(tokens, dialect),
    }
}

/// Whether the statements after these may be passed over.
pub fn may_leave(tokens: Tokens) -> bool {
    mentions(tokens, &LEAVING)
}

/// Each function that is not inside another, and each callback.
pub fn functions<'s, 'a>(steps: &'s [Step<'a>]) -> Vec<&'s Function<'a>> {
    let within = |step: &'s Step<'a>| match step {
        Step::Function(function) => {
            let nested = functions(&function.body).into_iter().filter(|inner| inner.is_callback);
            std::iter::once(function).chain(nested).collect()
        }
        Step::Block(body) => functions(body),
        _ => Vec::new(),
    };
    steps.iter().flat_map(within).collect()
}

fn mentions(tokens: Tokens, words: &[&str]) -> bool {
    flatten(tokens).iter().any(|token| words.contains(&token.text))
}

fn fails(body: Tokens) -> bool {
    let all = flatten(body);
    let ends_with = |status: &str| {
        all.windows(2).any(|pair| {
            let is_ending = ["exit", "return"].contains(&pair[0].text);
            is_ending && pair[1].text.trim_matches(['(', ')']) == status
        })
    };
    (mentions(body, &FAILING) || ends_with("1")) && !ends_with("0") && !mentions(body, &CONDITIONALS)
}

fn python<'a>(tokens: Tokens<'a>, depth: usize) -> Vec<Step<'a>> {
    let level = tokens.first().and_then(|first| first.indent).unwrap_or(0);
    let statements: Vec<Tokens> = tokens.chunk_by(|_, next| next.indent.is_none_or(|indent| indent > level)).collect();
    let (mut steps, mut marks) = (Vec::new(), Vec::new());
    for (at, &whole) in statements.iter().enumerate() {
        let colon = whole.iter().position(|token| token.is(":"));
        let Some(colon) = colon.filter(|_| PYTHON_HEADERS.contains(&whole[0].text)) else {
            match whole[0].is("@") {
                true => marks.push(whole),
                false => steps.extend(split(whole, &[";"]).into_iter().map(Step::Simple)),
            }
            continue;
        };
        let (header, inside) = (&whole[usize::from(whole[0].is("async"))..colon], &whole[colon + 1..]);
        let body = || if depth < 32 { python(inside, depth + 1) } else { Vec::new() };
        let next = statements.get(at + 1).map_or("", |next| next[0].text);
        let marks = std::mem::take(&mut marks);
        match header.first().map_or("", |keyword| keyword.text) {
            "def" => steps.extend(function(header, marks, body())),
            "class" | "finally" => steps.push(Step::Block(body())),
            "try" if next == "finally" => steps.push(Step::Block(body())),
            "if" if mentions(header, &["__name__"]) => steps.push(Step::Block(body())),
            "if" if fails(inside) && !matches!(next, "elif" | "else") => steps.push(Step::Guard(&header[1..])),
            "for" => steps.push(each(header, body(), whole)),
            // These end their block at the first error.
            "with" if mentions(header, &["raises", "assertRaises", "assertRaisesRegex", "suppress"]) => {
                steps.extend([Step::Simple(&header[1..]), Step::Branch(inside)]);
            }
            "with" => steps.extend([Step::Simple(&header[1..]), Step::Block(body())]),
            _ => steps.push(Step::Branch(whole)),
        }
    }
    steps
}

fn braces<'a>(tokens: Tokens<'a>, dialect: Dialect) -> Vec<Step<'a>> {
    let (mut steps, mut marks, mut rest) = (Vec::new(), Vec::new(), tokens);
    while let Some(first) = rest.first() {
        if first.is("#") && rest.get(1).is_some_and(|attribute| attribute.opens('[')) {
            marks.push(&rest[1].inner[..]);
            rest = &rest[2..];
            continue;
        }
        let (whole, after) = rest.split_at(statement_length(rest, dialect));
        rest = after;
        let whole = if whole[whole.len() - 1].is(";") { &whole[..whole.len() - 1] } else { whole };
        if !whole.is_empty() {
            steps.extend(braced(whole, std::mem::take(&mut marks), dialect));
        }
    }
    steps
}

fn statement_length(tokens: Tokens, dialect: Dialect) -> usize {
    let has_long_header = dialect == Dialect::Go && CONDITIONALS.contains(&tokens[0].text);
    let ends_before = |at: usize| {
        let (last, next) = (&tokens[at - 1], &tokens[at]);
        let goes_on = (next.kind == Kind::Symbol && !next.is("#") && !next.is("@"))
            || next.opens('{')
            || ["else", "catch", "finally", "where"].contains(&next.text);
        let ends_line = next.indent.is_some() && last.kind != Kind::Symbol && dialect != Dialect::Rust;
        (last.is(";") && !has_long_header) || (!goes_on && (ends_line || (last.opens('{') && !next.opens('('))))
    };
    (1..tokens.len()).find(|at| ends_before(*at)).unwrap_or(tokens.len())
}

fn braced<'a>(whole: Tokens<'a>, marks: Vec<Tokens<'a>>, dialect: Dialect) -> Vec<Step<'a>> {
    let (last, header) = (&whole[whole.len() - 1], &whole[..whole.len() - 1]);
    let keyword = whole[0].text;
    if keyword == "if" && !whole.iter().any(|token| token.is("else")) && whole.len() > 2 {
        let end = if last.opens('{') { header.len() } else { 2 };
        let mut parts = split(&whole[1..end], &[";"]);
        if let Some(condition) = parts.pop().filter(|_| fails(&whole[end..])) {
            return parts.into_iter().map(Step::Simple).chain([Step::Guard(condition)]).collect();
        }
    }
    if keyword == "for" && last.opens('{') {
        return vec![each(header, braces(&last.inner, dialect), whole)];
    }
    if CONDITIONALS.contains(&keyword) {
        return vec![Step::Branch(whole)];
    }
    if let Some(function) = callback(whole, dialect) {
        return vec![function];
    }
    let is_assignment = header.iter().any(|token| token.is("=") || token.is(":="));
    let is_arrow = header.last().is_some_and(|token| token.is("=>"));
    match last.opens('{') {
        true if is_arrow || (!is_assignment && header.iter().any(|token| token.opens('('))) => {
            function(header, marks, braces(&last.inner, dialect)).into_iter().collect()
        }
        true if !is_assignment => vec![Step::Block(braces(&last.inner, dialect))],
        _ => vec![Step::Simple(whole)],
    }
}

fn callback<'a>(whole: Tokens<'a>, dialect: Dialect) -> Option<Step<'a>> {
    let [.., call, arguments] = whole else { return None };
    let (name, last) = (arguments.inner.first()?, arguments.inner.last()?);
    if !TEST_CALLS.contains(&call.text) || !arguments.opens('(') {
        return None;
    }
    let body = match arguments.inner.iter().position(|token| token.is("=>")) {
        _ if last.opens('{') => &last.inner[..],
        arrow => &arguments.inner[arrow? + 1..],
    };
    let (name, body) = (name.content().1, braces(body, dialect));
    Some(Step::Function(Function { name, parameters: Vec::new(), marks: Vec::new(), body, is_callback: true }))
}

fn function<'a>(header: Tokens<'a>, marks: Vec<Tokens<'a>>, body: Vec<Step<'a>>) -> Option<Step<'a>> {
    let declared = header.iter().position(|token| ["fn", "def", "func", "function", "const"].contains(&token.text));
    let brackets = declared.unwrap_or(0) + header[declared.unwrap_or(0)..].iter().position(|token| token.opens('('))?;
    let named = declared.map(|at| &header[at + 1]).filter(|name| name.kind == Kind::Word);
    let name = named.or(header[..brackets].last())?.text;
    let name_of = |parameter: Tokens<'a>| {
        let mut words = parameter.iter().take_while(|token| !token.is(":") && !token.is("="));
        // C and Java put the type first.
        let word = |token: &&Token| token.kind == Kind::Word && !token.is("mut");
        if declared.is_some() { words.find(word) } else { words.filter(word).last() }.map(|token| token.text)
    };
    let parameters = split(&header[brackets].inner, &[","]).into_iter().filter_map(name_of);
    let parameters = parameters.filter(|name| !matches!(*name, "self" | "cls")).collect();
    Some(Step::Function(Function { name, parameters, marks, body, is_callback: false }))
}

fn each<'a>(header: Tokens<'a>, body: Vec<Step<'a>>, whole: Tokens<'a>) -> Step<'a> {
    let header = match header {
        [_, only] if only.opens('(') => &only.inner[..],
        _ => &header[1..],
    };
    let Some(at) = header.iter().position(|token| ["in", "of", "range", ":"].contains(&token.text)) else {
        return Step::Branch(whole);
    };
    let is_name = |token: &&Token| token.kind == Kind::Word && !["const", "let", "var", "mut"].contains(&token.text);
    let mut names: Vec<_> = flatten(&header[..at]).into_iter().filter(is_name).map(|token| token.text).collect();
    // Go gives the index first.
    if header[at].is("range") && !names.is_empty() {
        names.remove(0);
    }
    Step::Loop { names, over: &header[at + 1..], body, whole }
}

fn shell<'a>(tokens: Tokens<'a>) -> Vec<Step<'a>> {
    let lines: Vec<Tokens> = tokens.chunk_by(|last, next| next.indent.is_none() && !last.is(";")).collect();
    let (mut steps, mut at, mut offset) = (Vec::new(), 0, 0);
    while let Some(&line) = lines.get(at) {
        let count = if CONDITIONALS.contains(&line[0].text) { block_lines(&lines[at..]) } else { 1 };
        let length: usize = lines[at..at + count].iter().map(|line| line.len()).sum();
        let (whole, body) = (&tokens[offset..offset + length], &tokens[offset + line.len()..offset + length]);
        let line = split(line, &[";"]).first().copied().unwrap_or(line);
        let is_trailing_condition = line[1..].iter().any(|token| token.is("if") || token.is("unless"));
        steps.push(match line[0].text {
            "if" if fails(body) => Step::Guard(&line[1..]),
            _ if count > 1 || is_trailing_condition => Step::Branch(whole),
            _ => Step::Simple(line),
        });
        (at, offset) = (at + count, offset + length);
    }
    steps
}

/// How many lines a block has, up to the word that ends it.
fn block_lines(lines: &[Tokens]) -> usize {
    let mut depth = 0;
    let is_last = |line: &Tokens| {
        let start = line.iter().find(|token| !token.is("then") && !token.is("do")).map_or("", |token| token.text);
        depth += i32::from(CONDITIONALS.contains(&start) && !start.starts_with("el"));
        depth -= i32::from(["fi", "done", "esac", "end"].contains(&start));
        depth <= 0
    };
    lines.iter().position(is_last).map_or(lines.len(), |at| at + 1)
}
