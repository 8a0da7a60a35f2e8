/// A file named like `app-1.10.tar` or `app-1.10-rc2.tar`. Builds sort from oldest to newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Build<'a> {
    numbers: Vec<u32>,
    stage: Stage,
    pub name: &'a str,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Candidate(u32),
    Final,
}

impl<'a> Build<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let version = name.strip_prefix("app-")?.strip_suffix(".tar")?;
        let (numbers, stage) = match version.split_once("-rc") {
            Some((numbers, candidate)) => (numbers, Stage::Candidate(candidate.parse().ok()?)),
            None => (version, Stage::Final),
        };
        let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, stage, name })
    }
}
