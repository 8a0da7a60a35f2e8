//! A report as headings and tables of plain values, and that in Markdown, HTML and CSV.

use askama::Template;

use super::{bidi, rate::Rate};
use crate::{domain::text::is_bidi_control, formats::csv};

pub struct Document {
    pub title: String,
    /// The sentence to quote.
    pub summary: String,
    /// What a reader must know before trusting the figures.
    pub notices: Vec<String>,
    pub sections: Vec<Section>,
}

/// A table whose first column names the row. Without columns, it is a list of sentences.
pub struct Section {
    pub title: &'static str,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub rest: Option<Rest>,
}

/// Where the rows are that a table leaves out.
pub struct Rest {
    pub total: u64,
    /// A path of this service, with its query encoded.
    pub link: String,
}

pub enum Cell {
    Text(String),
    Number(u64),
    Rate(Rate),
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    /// The value, numerator, denominator and the interval's ends.
    fn fields(&self) -> [String; 5] {
        let Self::Rate(rate) = self else {
            return [self.to_string(), String::new(), String::new(), String::new(), String::new()];
        };
        let shown = |number: Option<f64>| number.map_or("undefined".to_owned(), |number| number.to_string());
        let [low, high] = [0, 1].map(|end| shown(rate.interval.map(|ends| ends[end])));
        [shown(rate.rate), rate.numerator.to_string(), rate.denominator.to_string(), low, high]
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Rate(rate) => rate.fmt(f),
        }
    }
}

impl Section {
    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().all(|row| row[column].is_number())
    }
}

#[derive(Template)]
#[template(path = "report_body.html")]
struct Body<'a> {
    document: &'a Document,
    figures: &'a str,
}

#[derive(Template)]
#[template(path = "report_page.html")]
struct Page<'a> {
    document: &'a Document,
    figures: &'a str,
}

impl Document {
    /// A fragment with no styles or scripts.
    pub fn html_body(&self) -> String {
        self.html_body_with("")
    }

    /// The same, with some HTML after the first section.
    pub fn html_body_with(&self, figures: &str) -> String {
        Body { document: self, figures }.to_string()
    }

    pub fn html(&self) -> String {
        bidi::escaped(Page { document: self, figures: "" }.to_string())
    }

    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let mut blocks = vec![format!("# {}", inert(&self.title)), inert(&self.summary)];
        blocks.extend(self.notices.iter().map(|notice| format!("> {}", inert(notice))));
        for section in &self.sections {
            blocks.push(format!("## {}", section.title));
            if section.columns.is_empty() && !section.rows.is_empty() {
                let items = section.rows.iter().flatten().map(|item| format!("- {}", inert_item(&item.to_string())));
                blocks.push(items.collect::<Vec<_>>().join("\n"));
                continue;
            }
            let rule = |column| if section.is_numeric(column) { "--:" } else { "---" }.to_owned();
            let mut table = vec![
                line(section.columns.iter().map(|name| inert(name)).collect()),
                line((0..section.columns.len()).map(rule).collect()),
            ];
            table
                .extend(section.rows.iter().map(|row| line(row.iter().map(|cell| inert(&cell.to_string())).collect())));
            blocks.push(if section.rows.is_empty() { "None.".to_owned() } else { table.join("\n") });
            if let Some(Rest { total, link }) = &section.rest {
                blocks.push(format!("{} of {total} are shown. [See all]({link}).", section.rows.len()));
            }
        }
        blocks.join("\n\n") + "\n"
    }

    /// One line for each value, so that every line has the same columns.
    pub fn csv(&self) -> String {
        let header = ["section", "row", "name", "column", "value", "numerator", "denominator", "low", "high"];
        let mut lines = vec![header.map(str::to_owned).to_vec()];
        let mut add = |place: [&str; 4], cell: &Cell| {
            lines.push(place.map(str::to_owned).into_iter().chain(cell.fields()).collect());
        };
        add(["Report", "", "", "Title"], &Cell::text(&self.title));
        add(["Report", "", "", "Summary"], &Cell::text(&self.summary));
        self.notices.iter().for_each(|notice| add(["Report", "", "", "Notice"], &Cell::text(notice)));
        for section in &self.sections {
            for (row, number) in section.rows.iter().zip(1..) {
                for (cell, column) in row.iter().zip(&section.columns).skip(1) {
                    add([section.title, &format!("{number}"), &row[0].to_string(), column], cell);
                }
            }
            if let Some(Rest { total, link }) = &section.rest {
                add([section.title, "", "", "Total"], &Cell::Number(*total));
                add([section.title, "", "", "See all"], &Cell::text(link));
            }
        }
        csv::write(lines)
    }
}

/// Markdown that shows as this text, on one line: no emphasis, link, tag or further cell.
fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let links = (c == ':' && after.starts_with("//")) || (c == '.' && before.ends_with(['w', 'W']) && in_word);
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '_' if in_word => safe.push(c),
            _ if links || r"\`*_[]|~#$@".contains(c) => safe.extend(['\\', c]),
            _ if is_bidi_control(c) => safe.extend(c.escape_unicode()),
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => safe.push(' '),
            _ => safe.push(c),
        }
    }
    safe
}

/// The same at the start of a list item, where a dash or a number could open another list.
fn inert_item(text: &str) -> String {
    let mut safe = inert(text.trim_start());
    let digits = safe.bytes().take_while(u8::is_ascii_digit).count();
    if safe[digits..].starts_with(['-', '+', '.', ')']) {
        safe.insert(digits, '\\');
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_downloaded_report_shows_bidirectional_controls_as_escapes() {
        let text = || "a\u{202e}b".to_owned();
        let section = Section { title: "", columns: vec![text()], rows: vec![vec![Cell::Text(text())]], rest: None };
        let document = Document { title: text(), summary: text(), notices: vec![text()], sections: vec![section] };
        for written in [document.html(), document.markdown()] {
            assert!(!written.contains('\u{202e}') && written.matches(r"a\u{202e}b").count() >= 5, "{written}");
        }
    }

    #[test]
    fn text_cannot_become_markdown() {
        for (text, written) in [
            ("PR-12 self_only 1/2 = 50% (a.b)", "PR-12 self_only 1/2 = 50% (a.b)"),
            ("a\\|b\n# c", r"a\\\|b \# c"),
            ("![x](y) _z_ `k`", r"!\[x\](y) \_z\_ \`k\`"),
            ("<b>&lt;", "&lt;b&gt;&amp;lt;"),
            ("https://a www.b", r"https\://a www\.b"),
        ] {
            assert_eq!(inert(text), written);
        }
    }
}
