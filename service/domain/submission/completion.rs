//! Joining a completion to the text that it continues.

const FUTURE: &[u8] = b"from __future__ import";

/// Python takes `from __future__` only at the top of a file, so a completion that opens with it has that moved there.
pub fn appended(start: &[u8], completion: &[u8]) -> Vec<u8> {
    match completion.split_at(future_imports_end(completion)) {
        ([], _) => [start, completion].concat(),
        (opening, rest) => [opening, b"\n", start, rest].concat(),
    }
}

/// Where the leading `from __future__` lines end, or 0. Only comments and a docstring may come before them.
fn future_imports_end(program: &[u8]) -> usize {
    let (mut read, mut end) = (0, 0);
    // What closes the docstring or the list of names that is open.
    let mut awaited: Option<&[u8]> = None;
    for line in program.split_inclusive(|byte| *byte == b'\n') {
        read += line.len();
        let holds = |text: &[u8], mark: &[u8]| text.windows(mark.len()).any(|window| window == mark);
        let quotes = [b"\"\"\"", b"'''"].into_iter().find(|quotes| line.starts_with(*quotes));
        if let Some(mark) = awaited {
            end = if mark == b")" { read } else { end };
            awaited = awaited.filter(|mark| !holds(line, mark));
        } else if line.starts_with(FUTURE) {
            let code = line.split(|byte| *byte == b'#').next().unwrap_or(line);
            (end, awaited) = (read, (code.contains(&b'(') && !code.contains(&b')')).then_some(&b")"[..]));
        } else if let Some(quotes) = quotes {
            awaited = (!holds(&line[3..], quotes)).then_some(quotes);
        } else if !matches!(line.trim_ascii(), [] | [b'#', ..]) {
            break;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_leading_future_imports_go_before_the_prompt() {
        let joined = |completion: &str| String::from_utf8(super::appended(b"P\n", completion.as_bytes())).unwrap();
        for opening in [
            "from __future__ import annotations\r\n",
            "\n# c\n\"\"\"Doc\nx\"\"\"\nfrom __future__ import (\n  a,\n)\n\nfrom __future__ import b # (\n",
        ] {
            assert_eq!(joined(&format!("{opening}x = 1\n")), format!("{opening}\nP\nx = 1\n"));
        }
        for plain in ["", "  return 1\n", "x = 1\nfrom __future__ import a\n", "'''\nfrom __future__ import a\n'''"] {
            assert_eq!(joined(plain), format!("P\n{plain}"));
        }
    }
}
