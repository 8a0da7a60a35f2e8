//! All that commands print. Results go to stdout and the rest to stderr, and no text can steer a terminal.

use std::io::{self, Write};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use comfy_table::{Table, presets::NOTHING};
use serde::Serialize;
use serde_json::json;

use super::exit::{Declined, Exit};
use crate::domain::{run::Limits, text::is_bidi_control};

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print one JSON value on stdout, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints a command's result: `value` for programs, or `text` for people.
    pub fn result(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let printed = if self.json {
            escaped_json(&serde_json::to_string_pretty(value)?)
        } else {
            harmless(text().trim_end_matches(['\n', '\r']))
        };
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{printed}").and_then(|()| stdout.flush()) {
            // The reader has all that it wants, and the exit code still tells the outcome.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }

    pub fn error(self, error: &anyhow::Error) -> Exit {
        let (exit, message) = (Exit::of_error(error), format!("{error:#}"));
        note(format!("error: {message}"));
        if self.json {
            let value = json!({"error": message, "exit_code": exit as u8, "problem": Declined::problem(error)});
            self.result(&value, String::new).ok();
        }
        exit
    }
}

/// Tells the user something that is not the result.
pub fn note(text: impl AsRef<str>) {
    writeln!(io::stderr(), "{}", harmless(text.as_ref())).ok();
}

fn escaped(text: &str, escape: impl Fn(u32) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_bidi_control(c) || (c.is_control() && !matches!(c, '\n' | '\t')) {
            safe.push_str(&escape(c.into()));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// JSON escapes only the first 32 controls. The others occur only in strings, where an escape means the same.
pub fn escaped_json(json: &str) -> String {
    escaped(json, |unit| format!("\\u{unit:04x}"))
}

fn harmless(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"), |unit| format!("\\u{{{unit:x}}}"))
}

/// Escapes a stream line by line, so that no character is cut in two. Dropping it writes an unfinished line.
pub struct Escaping<W: Write> {
    inner: W,
    escape: fn(&str) -> String,
    unfinished: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    pub fn new(inner: W, json: bool) -> Self {
        Self { inner, escape: if json { escaped_json } else { harmless }, unfinished: Vec::new() }
    }

    fn write_unfinished(&mut self) -> io::Result<()> {
        let text = (self.escape)(&String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)));
        self.inner.write_all(text.as_bytes())
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (lines, rest) = bytes.split_at(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
        if !lines.is_empty() {
            self.unfinished.extend(lines);
            self.write_unfinished()?;
        }
        self.unfinished.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<W: Write> Drop for Escaping<W> {
    fn drop(&mut self) {
        self.write_unfinished().ok();
    }
}

/// Text that cannot pose as a further line of output.
pub fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "\\n").replace('\t', " ")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| one_line(&cell))));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.trim_fmt()
}

/// Named values, one below the other.
#[derive(Default)]
pub struct Fields(Vec<(&'static str, String)>);

impl Fields {
    pub fn add(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.0.push((name, value.to_string()));
        self
    }

    /// A line for each value, so none for `None` or an empty list.
    pub fn each(&mut self, name: &'static str, values: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        self.0.extend(values.into_iter().map(|value| (name, value.to_string())));
        self
    }

    /// The fields, indented below `heading`.
    pub fn under(&self, heading: &str) -> String {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let indent = format!("\n{:1$}", "", width + 4);
        let line = |(name, value): &(&str, String)| format!("\n  {name:width$}  {}", value.replace('\n', &indent));
        one_line(heading) + &self.0.iter().map(line).collect::<String>()
    }
}

pub fn time(at: DateTime<Utc>) -> String {
    at.format("%Y-%m-%d %H:%M:%SZ").to_string()
}

pub fn limits(limits: Limits) -> String {
    let Limits { timeout_seconds, memory_mb, cpus, pids, disk_mb } = limits;
    format!("{timeout_seconds} s, {memory_mb} MB of memory, {cpus} CPU, {pids} processes, {disk_mb} MB of disk")
}

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A word as it must be typed in a shell, for commands that are suggested.
pub fn quoted(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./@:".contains(c));
    if plain { word.to_owned() } else { crate::domain::text::shell_word(word) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(harmless("a\x1b[2J\r\u{9b}\u{202e}\r\n\t값"), "a\\u{1b}[2J\\u{d}\\u{9b}\\u{202e}\n\t값");
    }

    #[test]
    fn a_stream_is_escaped_even_where_a_write_ends_inside_a_character() {
        let mut written = Vec::new();
        let mut stream = Escaping::new(&mut written, true);
        "\"a\u{200f}\"\n\"값\u{61c}\"".bytes().for_each(|byte| stream.write_all(&[byte]).unwrap());
        drop(stream);
        assert_eq!(String::from_utf8(written).unwrap(), "\"a\\u200f\"\n\"값\\u061c\"");
    }

    #[test]
    fn a_value_cannot_pose_as_another_row_or_field() {
        assert_eq!(table(["A", "B"], [["x\ny".into(), "z".into()]]), "A     B\nx\\ny  z");
        assert_eq!(Fields::default().add("a", "1\nb  2").under("h"), "h\n  a  1\n     b  2");
    }

    #[test]
    fn a_suggested_word_stays_one_word() {
        assert_eq!([quoted("a/b"), quoted("it's $x")], ["a/b", r"'it'\''s $x'"]);
    }
}
