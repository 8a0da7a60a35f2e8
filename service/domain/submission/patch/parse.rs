//! Cuts a patch into file sections, and passes over the text around them.

use super::{
    hunk,
    lines::{Parser, is_fence, starts_commit},
    section::{Body, Repairs, Section, TEXT_LEFT_OUT, shown},
};
use crate::domain::error::{InvalidInput, invalid};

const SUBMODULE: u32 = 0o160_000;

impl<'a> Parser<'a, '_> {
    pub fn sections(&mut self, repairs: &mut Repairs) -> Result<Vec<Section<'a>>, InvalidInput> {
        let (mut sections, mut commit) = (Vec::new(), 0);
        // Whether text has come since the last section, and whether that is a mail's, which git itself wrote.
        let (mut has_text, mut in_mail) = (false, false);
        while self.at < self.lines.len() {
            let line = self.line(self.at);
            if line.starts_with(b"diff --git ") || self.labels(self.at).is_some() {
                sections.push(Section { commit, ..self.section()? });
                (has_text, in_mail) = (false, false);
                continue;
            }
            self.at += 1;
            if is_fence(line) {
                self.fenced = !self.fenced;
                repairs.note("removed a markdown fence");
            } else if line.starts_with(b"@@") || line == b"GIT binary patch" {
                return Err(invalid!("line {}: a hunk with no file header or hunk directly before it", self.at));
            } else if line.starts_with(b"***************") && self.line(self.at).starts_with(b"*** ") {
                return Err(invalid!("line {}: a context diff; send a unified one", self.at));
            } else if self.at == self.lines.len() && !sections.is_empty() && self.is_cut_header(line) {
                return Err("it is cut short in a file header".into());
            } else if is_binary_notice(line) || (line.starts_with(b"Only in ") && line.contains(&b':')) {
                repairs.note(format!("skipped a change that has no content: {}", shown(line)));
            } else if starts_commit(line) {
                commit += 1;
                in_mail = true;
            } else if is_submodule_notice(line) {
                repairs.note(format!("skipped a submodule: {}", shown(line)));
            } else {
                in_mail |= !has_text && hunk::is_signature(self, self.at - 1);
                has_text |= !in_mail && !line.trim_ascii().is_empty();
            }
        }
        if has_text {
            repairs.note(TEXT_LEFT_OUT);
        }
        Ok(sections)
    }

    fn is_cut_header(&self, last: &[u8]) -> bool {
        last.starts_with(b"diff -") || (self.unterminated.is_some() && !last.is_empty() && b"diff -".starts_with(last))
    }

    fn section(&mut self) -> Result<Section<'a>, InvalidInput> {
        let first = self.at;
        let mut section = Section { converted: self.lines[first].ends_with(b"\r\n"), ..Section::default() };
        if let Some(names) = self.line(first).strip_prefix(b"diff --git ") {
            section.git_line = Some(names);
            self.at += 1;
            while extended_header(self.line(self.at), &mut section) {
                self.at += 1;
            }
        }
        section.labels = self.labels(self.at);
        self.at += if section.labels.is_some() { 2 } else { 0 };
        let title = shown(section.labels.map_or(self.line(first), |(_, new)| new));
        section.body = self.body().map_err(|cause| invalid!("{title}: {cause}"))?;

        let acts = section.creates || section.deletes || section.new_mode.is_some() || section.to.is_some();
        let cut = self.line(self.at).starts_with(b"--- ") || self.unterminated.is_some_and(|last| last == self.at);
        let expects_hunks = section.labels.is_some() && !section.creates && !section.deletes;
        if matches!(section.body, Body::None) && (!acts || expects_hunks || (cut && !is_fence(self.line(self.at)))) {
            return Err(invalid!("{title}: the header on line {} has no hunk; is the patch cut short?", first + 1));
        }
        Ok(section)
    }

    fn body(&mut self) -> Result<Body<'a>, InvalidInput> {
        if is_binary_notice(self.line(self.at)) {
            self.at += 1;
            return Ok(Body::BinaryWithoutContent);
        }
        if self.line(self.at) == b"GIT binary patch" {
            let ends = |&at: &usize| self.line(at).is_empty() || is_fence(self.line(at));
            let start = self.at + 1;
            let end = (start..).find(ends).unwrap_or(start);
            // The block that follows this one undoes it.
            let next = self.line(end + 1);
            let has_reverse =
                self.line(end).is_empty() && (next.starts_with(b"literal ") || next.starts_with(b"delta "));
            let is_data = |at: &usize| !ends(at) && !self.line(*at).contains(&b' ');
            self.at = if has_reverse { (end + 2..).find(|at| !is_data(at)).unwrap_or(end) } else { end };
            return Ok(Body::Binary(&self.lines[start..end]));
        }
        let mut hunks = Vec::new();
        while let Some(next) = Some(self.past_blanks(self.at)).filter(|&at| self.line(at).starts_with(b"@@")) {
            self.at = next;
            hunks.push(hunk::read(self).map_err(|cause| invalid!("hunk {}: {cause}", hunks.len() + 1))?);
        }
        Ok(if hunks.is_empty() { Body::None } else { Body::Hunks(hunks) })
    }
}

/// Reads one of the lines that git puts between `diff --git` and `---`, and says whether it was one.
fn extended_header<'a>(line: &'a [u8], section: &mut Section<'a>) -> bool {
    let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
    let mode = |digits: &[u8]| u32::from_str_radix(std::str::from_utf8(digits).ok()?.trim(), 8).ok();
    let whole_mode = |prefix: &str| after(prefix).and_then(mode).filter(|&mode| mode >= 0o100_000);
    if let Some(mode) = whole_mode("new file mode ").or(whole_mode("new mode ")) {
        section.creates |= line.starts_with(b"new file");
        section.submodule |= mode == SUBMODULE;
        section.new_mode = Some(mode);
    } else if let Some(mode) = whole_mode("deleted file mode ") {
        section.deletes = true;
        section.submodule |= mode == SUBMODULE;
    } else if let Some(name) = after("rename from ").or(after("copy from ")) {
        section.copies = line.starts_with(b"copy");
        section.from = Some(name);
    } else if let Some(name) = after("rename to ").or(after("copy to ")) {
        section.to = Some(name);
    } else if let Some(rest) = after("index ") {
        let mut parts = rest.split(|byte| b". ".contains(byte)).filter(|part| !part.is_empty());
        section.ids = parts.next().zip(parts.next());
        section.submodule |= parts.next().and_then(mode) == Some(SUBMODULE);
    } else {
        return ["old mode ", "similarity index ", "dissimilarity index "].iter().any(|prefix| after(prefix).is_some());
    }
    true
}

fn is_binary_notice(line: &[u8]) -> bool {
    line.starts_with(b"Binary files ") && line.ends_with(b" differ")
}

/// What `git diff --submodule=log` writes in place of a section.
fn is_submodule_notice(line: &[u8]) -> bool {
    let is_range = line.windows(2).any(|pair| pair == b"..") && (line.ends_with(b":") || line.ends_with(b")"));
    line.starts_with(b"Submodule ") && (line.ends_with(b" content") || is_range)
}
