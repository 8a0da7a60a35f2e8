//! Source text as tokens, with brackets nested. Tests come in any language, and this is what those have in common.

use std::ops::Range;

const MAX_DEPTH: usize = 48;
const OPERATORS: [&str; 17] =
    ["===", "!==", "==", "!=", "<=", ">=", "&&", "||", "::", "=>", "->", ":=", "+=", "-=", "..", "<<", ">>"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python,
    Rust,
    Go,
    /// C, Java, JavaScript and their relatives.
    Braces,
    /// The shell, and other languages whose blocks end with a word.
    Shell,
}

impl Dialect {
    /// `None` for a file of data.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let first_line = text.lines().next().filter(|line| line.starts_with("#!"));
        match path.rsplit_once('.').map_or("", |(_, ending)| ending) {
            "py" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "go" => Some(Self::Go),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "tsx" | "c" | "cc" | "cpp" | "h" | "hpp" | "java" | "kt"
            | "cs" | "scala" | "swift" | "dart" | "php" | "zig" => Some(Self::Braces),
            "sh" | "bash" | "bats" | "zsh" | "rb" | "pl" | "t" | "lua" | "r" | "R" | "jl" | "exs" => Some(Self::Shell),
            _ => first_line.map(|line| match () {
                () if line.contains("python") => Self::Python,
                () if line.contains("node") => Self::Braces,
                () => Self::Shell,
            }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Text,
    Symbol,
    /// Brackets, and all between them.
    Group,
}

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// The indentation, if this is the first token of its line.
    pub indent: Option<usize>,
    pub inner: Vec<Token<'a>>,
}

/// A run of tokens, such as an expression or a statement.
pub type Tokens<'a> = &'a [Token<'a>];

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn opens(&self, bracket: char) -> bool {
        self.kind == Kind::Group && self.text.starts_with(bracket)
    }

    pub fn bytes(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Where a string's content starts, and that content with its escapes as written.
    pub fn content(&self) -> (usize, &'a str) {
        let Some(at) = self.text.find(['"', '\'', '`']).filter(|_| self.kind == Kind::Text) else {
            return (self.start, self.text);
        };
        let quoted = self.text[at..].trim_end_matches('#');
        let marks = if quoted.len() >= 6 && ["\"\"\"", "'''"].contains(&quoted.get(..3).unwrap_or("")) { 3 } else { 1 };
        (self.start + at + marks, &quoted[marks..quoted.len() - marks])
    }
}

/// The bytes from the first token to the last.
pub fn span(tokens: Tokens) -> Range<usize> {
    tokens.first().map_or(0, |first| first.start)..tokens.last().map_or(0, |last| last.bytes().end)
}

/// The parts between any of these separators, without empty ones.
pub fn split<'a>(tokens: Tokens<'a>, separators: &[&str]) -> Vec<Tokens<'a>> {
    tokens.split(|token| separators.contains(&token.text)).filter(|part| !part.is_empty()).collect()
}

/// Every token, those inside brackets too, in order.
pub fn flatten<'a>(tokens: Tokens<'a>) -> Vec<&'a Token<'a>> {
    tokens.iter().flat_map(|token| std::iter::once(token).chain(flatten(&token.inner))).collect()
}

pub fn tokenize(source: &str, dialect: Dialect) -> Vec<Token<'_>> {
    let at = source.len() - source.trim_start_matches('\u{feff}').len();
    Lexer { source, dialect, at, line_start: Some(at) }.until(None, 0)
}

struct Lexer<'a> {
    source: &'a str,
    dialect: Dialect,
    at: usize,
    /// Where the line starts, until it has a token.
    line_start: Option<usize>,
}

impl<'a> Lexer<'a> {
    fn until(&mut self, closing: Option<char>, depth: usize) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        while let Some(first) = self.skip_blanks() {
            let (start, rest) = (self.at, &self.source[self.at..]);
            let indent = self.line_start.take().map(|line| start - line);
            if Some(first) == closing {
                self.at += 1;
                break;
            }
            let mut inner = Vec::new();
            let kind = match "([{".find(first).filter(|_| depth < MAX_DEPTH) {
                Some(which) => {
                    self.at += 1;
                    inner = self.until(")]}".chars().nth(which), depth + 1);
                    Kind::Group
                }
                None => {
                    let (kind, length) = self.leaf(rest, first);
                    self.at += length;
                    kind
                }
            };
            tokens.push(Token { kind, text: &self.source[start..self.at], start, indent, inner });
        }
        tokens
    }

    /// Moves past white space and comments, and gives the next character.
    fn skip_blanks(&mut self) -> Option<char> {
        let has_slashes = !matches!(self.dialect, Dialect::Python | Dialect::Shell);
        loop {
            let rest = &self.source[self.at..];
            let first = rest.chars().next()?;
            let is_hash = first == '#' && !has_slashes && !self.source[..self.at].ends_with(['$', '{']);
            self.at += match first {
                '\n' => {
                    self.line_start = Some(self.at + 1);
                    1
                }
                '\\' if rest[1..].starts_with(['\n', '\r']) => rest.find('\n').map_or(1, |end| end + 1),
                _ if first.is_whitespace() => first.len_utf8(),
                _ if is_hash || (has_slashes && rest.starts_with("//")) => rest.find('\n').unwrap_or(rest.len()),
                _ if has_slashes && rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
                _ => return Some(first),
            };
        }
    }

    fn leaf(&self, rest: &str, first: char) -> (Kind, usize) {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let is_prefix = word <= 2 && rest[..word].chars().all(|c| "rbfuRBFU".contains(c));
        if let Some(length) = is_prefix.then(|| self.string(&rest[..word], &rest[word..])).flatten() {
            return (Kind::Text, word + length);
        }
        match word {
            0 => {
                let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
                (Kind::Symbol, operator.map_or(first.len_utf8(), |operator| operator.len()))
            }
            _ if first.is_ascii_digit() => (Kind::Number, number_length(rest)),
            _ => (Kind::Word, word),
        }
    }

    /// The length of the string that `rest` starts with, if it does.
    fn string(&self, prefix: &str, rest: &str) -> Option<usize> {
        if self.dialect == Dialect::Rust && prefix.ends_with('r') {
            let hashes = &rest[..rest.find(|c| c != '#')?];
            let end = rest[hashes.len()..].strip_prefix('"')?.find(&format!("\"{hashes}"))?;
            return Some(end + 2 * hashes.len() + 2);
        }
        let quote = rest.get(..1).filter(|quote| "\"'`".contains(quote))?;
        let triple = quote.repeat(3);
        let closing = if self.dialect == Dialect::Python && rest.starts_with(&triple) { &triple } else { quote };
        let is_shell = self.dialect == Dialect::Shell;
        let spans_lines = closing.len() == 3 || quote == "`" || is_shell || self.dialect == Dialect::Rust;
        let (mut letters, mut commands) = (rest.char_indices().skip(closing.len()), 0);
        while let Some((at, letter)) = letters.next() {
            match letter {
                '\\' if !(is_shell && quote == "'") => drop(letters.next()),
                '\n' if !spans_lines => return None,
                '(' if is_shell && quote == "\"" && (commands > 0 || rest[..at].ends_with('$')) => commands += 1,
                ')' if commands > 0 => commands -= 1,
                _ if commands == 0 && rest[at..].starts_with(closing) => return Some(at + closing.len()),
                // A lifetime.
                _ if self.dialect == Dialect::Rust && quote == "'" && at > 1 && !rest[1..].starts_with('\\') => break,
                _ => {}
            }
        }
        None
    }
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'.' => !bytes.get(at + 1).is_some_and(|next| *next == b'.' || next.is_ascii_alphabetic()),
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E') && !text.starts_with("0x"),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    (1..bytes.len()).find(|at| !continues(*at)).unwrap_or(bytes.len())
}
