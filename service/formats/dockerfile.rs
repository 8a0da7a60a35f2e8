//! Dockerfiles, as far as the engine's classic builder can follow them.

use std::ops::Range;

use crate::domain::{InvalidInput, invalid};

pub struct Dockerfile<'a> {
    lines: Vec<&'a str>,
    instructions: Vec<Instruction<'a>>,
}

struct Instruction<'a> {
    lines: Range<usize>,
    words: Vec<&'a str>,
}

impl<'a> Dockerfile<'a> {
    /// Refuses what only BuildKit builds. The classic builder would drop a heredoc's body, and report no error.
    pub fn parse(text: &'a str) -> Result<Self, InvalidInput> {
        let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines());
        let instructions = instructions(&lines);
        for instruction in &instructions {
            if let Some((feature, cure)) = instruction.buildkit_feature(&lines) {
                return Err(invalid!(
                    "line {} of the Dockerfile has {feature}, which needs BuildKit: {cure}, or build the image \
                     yourself and name it in `sandbox.image`",
                    instruction.lines.start + 1
                ));
            }
        }
        Ok(Self { lines, instructions })
    }

    /// The images and stages that `FROM` and `COPY --from` name.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.instructions.iter().filter_map(|instruction| match instruction.is("FROM") {
            true => instruction.words.get(1 + instruction.flags().count()).copied(),
            false => instruction.flags().find_map(|flag| flag.strip_prefix("--from=")),
        })
    }

    /// The text with `global` before its first instruction, and with `each_stage` after every `FROM`.
    pub fn with_instructions(&self, global: &str, each_stage: &str) -> String {
        let mut lines = self.lines.clone();
        for from in self.instructions.iter().rev().filter(|instruction| instruction.is("FROM")) {
            lines.insert(from.lines.end, each_stage);
        }
        lines.insert(self.instructions.first().map_or(0, |first| first.lines.start), global);
        lines.join("\n")
    }
}

/// Joins continued lines, and leaves out comments.
fn instructions<'a>(lines: &[&'a str]) -> Vec<Instruction<'a>> {
    let (mut found, mut is_continued) = (Vec::<Instruction>::new(), false);
    let lines = lines.iter().map(|line| line.trim()).enumerate();
    for (at, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let mut instruction =
            found.pop_if(|_| is_continued).unwrap_or(Instruction { lines: at..at, words: Vec::new() });
        instruction.lines.end = at + 1;
        instruction.words.extend(line.trim_end_matches('\\').split_whitespace());
        found.push(instruction);
        is_continued = line.ends_with('\\');
    }
    found
}

impl<'a> Instruction<'a> {
    fn is(&self, keyword: &str) -> bool {
        self.words.first().is_some_and(|first| first.eq_ignore_ascii_case(keyword))
    }

    fn flags(&self) -> impl Iterator<Item = &'a str> {
        self.words.iter().copied().skip(1).take_while(|word| word.starts_with("--"))
    }

    /// What it is, and how to do without it.
    fn buildkit_feature(&self, all_lines: &[&str]) -> Option<(String, &'static str)> {
        if self.opens_heredoc(&all_lines[self.lines.end..]) {
            return Some(("a heredoc".to_owned(), "keep its text in a file and `COPY` that"));
        }
        let mut names = self.flags().filter_map(|flag| flag.split('=').next());
        let name = names.find(|name| !matches!(*name, "--from" | "--chown" | "--platform"));
        let name = name.filter(|_| !self.is("HEALTHCHECK"))?;
        Some((
            format!("the flag {name}"),
            if name == "--chmod" { "add a `RUN chmod` instead" } else { "do without it" },
        ))
    }

    /// A `<<` is a heredoc's if a later line closes it, and otherwise a shift or quoted text.
    fn opens_heredoc(&self, later_lines: &[&str]) -> bool {
        self.words.join(" ").split("<<").skip(1).any(|rest| {
            let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
            let name = rest.split([' ', '\'', '"', ';', '|', '&', '<', '>', ')']).next().unwrap_or_default();
            !name.is_empty() && later_lines.iter().any(|line| line.trim() == name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_follow_each_whole_from_and_nothing_else() {
        let text = "\u{feff}# escape=\\\nARG A\nfrom a \\\r\n  AS one\r\nRUN python -c '\\\nfrom x import y'\nFROM b";
        assert_eq!(
            Dockerfile::parse(text).unwrap().with_instructions("ARG G", "LABEL s=1"),
            "# escape=\\\nARG G\nARG A\nfrom a \\\n  AS one\nLABEL s=1\nRUN python -c '\\\nfrom x import y'\n\
             FROM b\nLABEL s=1"
        );
    }

    #[test]
    fn what_needs_buildkit_is_refused_by_name_and_line() {
        for (lines, named) in [
            ("RUN python3 - <<EOF\nfrom x import y\nEOF", "line 3 of the Dockerfile has a heredoc"),
            ("RUN <<-'END'\n\ttrue\n\tEND", "line 3 of the Dockerfile has a heredoc"),
            ("RUN true && cat >/a <<EOF\ntext\nEOF", "line 3 of the Dockerfile has a heredoc"),
            ("COPY <<EOF /a\ntext\nEOF", "line 3 of the Dockerfile has a heredoc"),
            ("COPY --chown=1 \\\n --chmod=755 a /a", "line 3 of the Dockerfile has the flag --chmod"),
            ("ADD --link a /a", "the flag --link"),
            ("RUN --mount=type=cache,target=/a true", "the flag --mount"),
            ("RUN cat << EOF >/a\nRUN false\nEOF", "a heredoc"),
        ] {
            let error = Dockerfile::parse(&format!("FROM a\n\n{lines}\n")).err().expect(lines);
            assert!(error.message().contains(named), "{error}");
        }
    }

    #[test]
    fn what_only_looks_like_a_heredoc_is_built() {
        let text = "FROM --platform=linux/amd64 a\nRUN echo $((1 << 4)) '<<EOF' && bash -c 'cat <<<x'\n\
                    COPY --from=b.test/c --chown=1 d /d\nHEALTHCHECK --interval=5s CMD true --quiet";
        assert_eq!(Vec::from_iter(Dockerfile::parse(text).unwrap().sources()), ["a", "b.test/c"]);
    }
}
