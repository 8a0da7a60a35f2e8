//! `[command]` in `task.toml`.

use serde::Deserialize;

use crate::{
    domain::{InvalidInput, TreePath, invalid, task::Manifest},
    verifier::{command_line::CommandLine, section},
};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandSection {
    pub run: CommandLine,
    pub result: Option<String>,
    #[serde(alias = "path")]
    pub file: Option<String>,
    pub threshold: Option<f64>,
}

/// Where a command leaves its result. A file is an absolute path, and may be a glob.
#[derive(Clone, Debug, PartialEq)]
pub enum ResultSource {
    Exit,
    Junit { file: String },
    Reward { file: String, threshold: f64 },
}

impl CommandSection {
    /// What to run, and where it leaves its result.
    pub fn of(manifest: &Manifest) -> Result<(CommandLine, ResultSource), InvalidInput> {
        let section: Self = section("command", &manifest.command)?;
        let source = section.source(manifest.sandbox.workdir()).map_err(|cause| invalid!("task.toml: {cause}"))?;
        Ok((section.run, source))
    }

    fn source(&self, workdir: &str) -> Result<ResultSource, InvalidInput> {
        let kind_of = |path: &str| match path.rsplit_once('.') {
            Some((_, "xml")) => Ok("junit"),
            Some((_, "txt" | "json")) => Ok("reward"),
            _ => Err("`command.result` must be exit, junit, reward, or a path that ends in .xml, .txt or .json"),
        };
        let (kind, file) = match (self.result.as_deref(), self.file.as_deref()) {
            (None, None) => ("exit", None),
            (Some("exit" | "exit_status" | "exit_code" | "status"), file) => ("exit", file),
            (Some(kind @ ("junit" | "reward")), file) => (kind, file),
            (Some(path), None) | (None, Some(path)) => (kind_of(path)?, Some(path)),
            (Some(_), Some(_)) => return Err("with `command.file`, `command.result` must be junit or reward".into()),
        };
        if self.run.text().is_empty() {
            return Err("`command.run` is empty".into());
        }
        if self.threshold.is_some_and(|threshold| kind != "reward" || !threshold.is_finite()) {
            return Err("`command.threshold` is a finite number, and goes only with a reward file".into());
        }
        match (kind, file.map(|file| absolute(file, workdir)).transpose()?) {
            ("exit", None) => Ok(ResultSource::Exit),
            ("exit", Some(_)) => Err("`command.file` does not go with the exit status".into()),
            (_, None) => Err(invalid!("`command.file` must say where the {kind} file is written")),
            ("junit", Some(file)) => Ok(ResultSource::Junit { file }),
            (_, Some(file)) => Ok(ResultSource::Reward { file, threshold: self.threshold.unwrap_or(1.0) }),
        }
    }
}

fn absolute(file: &str, workdir: &str) -> Result<String, InvalidInput> {
    let rooted =
        [workdir, "/tmp"].into_iter().find_map(|root| Some((root, file.strip_prefix(root)?.strip_prefix('/')?)));
    let (root, rest) = rooted.unwrap_or((workdir, file));
    let path = TreePath::new(rest).ok().filter(|_| !rest.starts_with('/'));
    let path =
        path.ok_or_else(|| invalid!("the result file {file} must be under {workdir} or /tmp, which can be written"))?;
    Ok(format!("{root}/{path}"))
}

#[cfg(test)]
mod tests {
    use super::{ResultSource::*, *};

    #[test]
    fn a_result_is_read_in_each_spelling_or_refused_with_its_cause() {
        let source = |keys: &str| toml::from_str::<CommandSection>(&format!("run = 'x'\n{keys}")).unwrap().source("/w");
        for (keys, expected) in [
            ("", Exit),
            ("result = 'exit'", Exit),
            ("result = './out/*.xml'", Junit { file: "/w/out/*.xml".into() }),
            ("result = 'junit'\nfile = '/w/report'", Junit { file: "/w/report".into() }),
            ("result = '/tmp/r.txt'", Reward { file: "/tmp/r.txt".into(), threshold: 1.0 }),
            ("file = 'r.json'\nthreshold = 0.5", Reward { file: "/w/r.json".into(), threshold: 0.5 }),
        ] {
            assert_eq!(source(keys), Ok(expected));
        }
        for (keys, cause) in [
            ("result = 'tap'", "must be exit"),
            ("result = 'junit'", "where"),
            ("result = '/logs/r.txt'", "under /w"),
            ("result = '../r.txt'", "under /w"),
            ("threshold = 1", "only with"),
        ] {
            assert!(source(keys).unwrap_err().message().contains(cause), "{keys}");
        }
    }
}
