//! `uvx`, which fetches a tool when it runs. Setup makes the same environment beforehand.

use crate::{
    domain::{InvalidInput, invalid, text::shell_word},
    formats::shell::Word,
};

const HOME: &str = "/opt/harbor";

/// One call of `uvx`, up to and including the tool's name.
pub struct Call {
    python: Option<String>,
    packages: Vec<String>,
    tool: String,
    /// Where the tool's name ends in the script.
    pub end: usize,
}

impl Call {
    /// `arguments` follow `uvx`. The error names what stands in the way.
    pub fn read(arguments: &[Word]) -> Result<Self, InvalidInput> {
        let (mut python, mut from, mut packages, mut words) = (None, None, Vec::new(), arguments.iter());
        let mut next = || words.next().filter(|word| word.is_literal).ok_or("its tool is known only when it runs");
        loop {
            let word = next()?;
            let (option, joined) = word.text.split_once('=').map_or((&*word.text, None), |(a, b)| (a, Some(b)));
            let mut value = || joined.map_or_else(|| next().map(|word| word.text.clone()), |text| Ok(text.to_owned()));
            match option {
                "-w" | "--with" => packages.extend(listed(&value()?)),
                "-p" | "--python" => python = Some(value()?),
                "--from" => from = Some(value()?),
                "-q" | "--quiet" | "--isolated" | "--no-cache" | "--offline" => {}
                _ if option.starts_with('-') => return Err(invalid!("the option {option} is not known")),
                _ => {
                    let tool = word.text.split(['@', '=', '<', '>', '[']).next().unwrap_or_default().to_owned();
                    let own = (tool != "python").then(|| word.text.trim_end_matches("@latest").replace('@', "=="));
                    packages.extend(from.or(own));
                    return match packages.iter().find(|package| !is_package(package)) {
                        Some(local) => Err(invalid!("{local} is not a package's name")),
                        None => Ok(Self { python, packages, tool, end: word.span.end }),
                    };
                }
            }
        }
    }

    /// Calls with the same needs share a place.
    fn place(&self) -> String {
        let needs = serde_json::json!([self.python, self.packages]).to_string();
        format!("{HOME}/{:.8}", crate::domain::Digest::of(needs))
    }

    pub fn setup(&self) -> String {
        let (place, uv) = (self.place(), format!("{HOME}/uv/bin/uv --no-config --no-cache"));
        let python = self.python.as_ref().map(|python| format!(" --python {}", shell_word(python))).unwrap_or_default();
        let mut line = format!("cd / && UV_PYTHON_INSTALL_DIR={HOME}/python {uv} venv{python} {place}");
        if !self.packages.is_empty() {
            let packages: Vec<_> = self.packages.iter().map(|package| shell_word(package)).collect();
            line += &format!(" && {uv} pip install --compile-bytecode --python {place} {}", packages.join(" "));
        }
        line
    }

    pub fn replacement(&self) -> String {
        format!("env PATH=\"{}/bin:$PATH\" {}", self.place(), shell_word(&self.tool))
    }
}

/// A comma parts two packages, unless it is among extras or between two bounds.
fn listed(value: &str) -> Vec<String> {
    let mut packages: Vec<String> = Vec::new();
    for part in value.split(',') {
        let is_open = |last: &String| last.contains('[') && !last.contains(']');
        match packages.last_mut() {
            Some(last) if is_open(last) || part.trim_start().starts_with(['<', '>', '=', '!', '~']) => {
                *last += &format!(",{part}");
            }
            _ => packages.push(part.trim().to_owned()),
        }
    }
    packages
}

/// Whether an installer would take `word` from an index, and not from the task's files.
pub fn is_package(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && !word.contains('/')
        && ![".whl", ".gz", ".zip", ".deb", ".apk", ".txt"].iter().any(|ending| word.ends_with(ending))
}

/// The version that a URL of uv's installer names, which is empty for the latest.
pub fn installer_version(url: &str) -> Option<&str> {
    let version = url.strip_prefix("https://astral.sh/uv/")?.strip_suffix("install.sh")?.trim_end_matches('/');
    version.chars().all(|letter| letter.is_ascii_digit() || letter == '.').then_some(version)
}

/// Setup lines that install uv from the package index, apart from the image's own Python packages.
pub fn install(version: &str) -> [String; 2] {
    let pin = if version.is_empty() { String::new() } else { format!("=={version}") };
    [
        "python3 -I -c 'import ensurepip' 2>/dev/null || { apt-get update && DEBIAN_FRONTEND=noninteractive \
         apt-get install -y --no-install-recommends python3-venv; }"
            .to_owned(),
        format!("python3 -I -m venv {HOME}/uv && {HOME}/uv/bin/pip install --no-cache-dir uv{pin}"),
    ]
}
