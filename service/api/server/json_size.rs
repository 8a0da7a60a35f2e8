//! Counting a body's values before any is built, since each costs far more memory than its few bytes of text.

use std::io::BufRead;

use crate::app::{Error, Fault, Result, json_limits::ANSWER, ops::settings::Settings};

/// What one JSON document holds, or the most that it may.
#[derive(Clone, Copy)]
pub struct JsonSize {
    values: usize,
    /// Lists and objects.
    containers: usize,
}

impl JsonSize {
    pub const ORDINARY: Self = Self { values: 1_000_000, containers: 200_000 };
    pub const UNLIMITED: Self = Self { values: usize::MAX, containers: usize::MAX };
    /// For a list that is recorded whole, during which no verdict can be.
    pub const AGENTS_LIST: Self = Self { values: 20_000, containers: 2001 };

    /// Room for the largest answer, or for as many files as a submission may have, each with its mode.
    pub fn of_submission(settings: &Settings) -> Self {
        let files = settings.max_submission_files as usize;
        Self { values: 50_000 + ANSWER.values.max(4 * files), containers: 10_000 + ANSWER.containers.max(files) }
    }

    /// Whether its values take several megabytes, however short their text.
    pub fn is_large(self) -> bool {
        self.values > 50_000 || self.containers > 5000
    }

    /// Gives the document's size. It does not check the syntax, which the parser does next.
    pub fn check(self, mut json: impl BufRead) -> Result<Self> {
        let (mut values, mut containers, mut in_string, mut is_escaped) = (0, 0, false, false);
        loop {
            let buffer = json.fill_buf().map_err(Error::internal)?;
            let length = buffer.len();
            for byte in buffer {
                match (in_string, byte) {
                    (true, _) if is_escaped => is_escaped = false,
                    (true, b'\\') => is_escaped = true,
                    (_, b'"') => in_string = !in_string,
                    (false, b',') => values += 1,
                    (false, b'[' | b'{') => (values, containers) = (values + 1, containers + 1),
                    _ => {}
                }
            }
            if values > self.values || containers > self.containers {
                let Self { values, containers } = self;
                return Err(Fault::TooLarge.because(format!(
                    "the JSON is over this route's limit of {values} values, of which {containers} are lists or objects"
                )));
            }
            if length == 0 {
                return Ok(Self { values, containers });
            }
            json.consume(length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_strings_counts_wherever_a_buffer_ends() {
        let fits = |json: &str| {
            JsonSize { values: 3, containers: 1 }.check(std::io::BufReader::with_capacity(1, json.as_bytes())).is_ok()
        };
        assert!(fits(r#"["[[,,\",,{{", "\\", 3]"#));
        assert!(!fits(r#"["\\", 2, 3, 4]"#));
        assert!(!fits("[[]]"));
    }
}
