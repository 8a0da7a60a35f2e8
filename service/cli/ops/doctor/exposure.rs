//! Which local accounts could read a token or use the engine, judged by modes, owners and groups.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{
    Check,
    Health::{Failed, Warning},
};
use crate::{
    cli::terminal::{quoted, refusal},
    domain::text::some_of,
    sandbox::engine_address,
};

const READ: u32 = 4;
const WRITE: u32 = 2;
const SEARCH: u32 = 1;
/// The agent's own token is not among them: the agent is meant to have it.
const SECRETS: [&str; 4] = ["tokens/admin", "tokens/author", "tokens/reviewer", "database-password"];
const OWN_ACCOUNT: &str = "run agents in a container or as an account of their own, then check with --agent-user NAME";

struct Account {
    name: String,
    uid: u32,
    groups: BTreeSet<u32>,
}

impl Account {
    /// `id` also knows the accounts that a directory service holds.
    fn look_up(name: &str) -> Option<Self> {
        let numbers = |flag| {
            let said =
                Command::new("id").args([flag, "--", name]).output().ok().filter(|said| said.status.success())?;
            String::from_utf8(said.stdout)
                .ok()?
                .split_whitespace()
                .map(|id| id.parse().ok())
                .collect::<Option<Vec<u32>>>()
        };
        Some(Self {
            name: name.to_owned(),
            uid: *numbers("-u")?.first()?,
            groups: numbers("-G")?.into_iter().collect(),
        })
    }

    fn may(&self, access: u32, node: &Node) -> bool {
        let in_group = self.groups.contains(&node.gid);
        // An owner can change the mode, whatever it is now.
        self.uid == 0 || self.uid == node.uid || (node.mode >> if in_group { 3 } else { 0 }) & access == access
    }

    /// `chain` is a file, then each folder above it.
    fn reaches(&self, access: u32, chain: &[Node]) -> bool {
        self.may(access, &chain[0]) && chain[1..].iter().all(|folder| self.may(SEARCH, folder))
    }
}

struct Node {
    uid: u32,
    gid: u32,
    mode: u32,
}

fn chain(path: &Path) -> io::Result<Vec<Node>> {
    let node = |meta: fs::Metadata| Node { uid: meta.uid(), gid: meta.gid(), mode: meta.mode() & 0o777 };
    path.canonicalize()?.ancestors().map(|place| fs::metadata(place).map(node)).collect()
}

pub struct Machine {
    accounts: Vec<Account>,
    groups: Vec<(u32, String)>,
    agent: Option<Account>,
}

impl Machine {
    pub fn read(agent: Option<&str>) -> Result<Self> {
        let known = |name| Account::look_up(name).ok_or_else(|| refusal(format!("there is no account named {name}")));
        let read = |file| fs::read_to_string(file).unwrap_or_default();
        Ok(Self::of(&read("/etc/passwd"), &read("/etc/group"), agent.map(known).transpose()?))
    }

    fn of(passwd: &str, group: &str, agent: Option<Account>) -> Self {
        // Both files start a row with a name, a password, a number, and a group or its members.
        fn rows(file: &str) -> impl Iterator<Item = (&str, u32, &str)> {
            file.lines().filter_map(|line| {
                let mut fields = line.split(':');
                Some((fields.next()?, fields.nth(1)?.parse().ok()?, fields.next()?))
            })
        }
        let account = |(name, uid, own): (&str, u32, &str)| {
            let joined = rows(group).filter(|(_, _, members)| members.split(',').any(|member| member == name));
            Account { name: name.to_owned(), uid, groups: joined.map(|(_, gid, _)| gid).chain(own.parse()).collect() }
        };
        let groups = rows(group).map(|(name, gid, _)| (gid, name.to_owned())).collect();
        Self { accounts: rows(passwd).map(account).collect(), groups, agent }
    }

    pub fn secrets(&self, data_dir: &Path) -> Check {
        let cure = format!("run chmod -R go-rwx {}", quoted(&data_dir.to_string_lossy()));
        self.inspect("tokens", &SECRETS.map(|secret| data_dir.join(secret)), READ, &cure)
            .unwrap_or_else(|| Check::ok("tokens", format!("there are none in {}", data_dir.display())))
    }

    pub fn socket(&self) -> Check {
        let address = engine_address().unwrap_or_default();
        if address.starts_with("https://") {
            return Check::ok("socket", "the engine is behind TLS; keep its client key from agents");
        }
        let Some(socket) = address.strip_prefix("unix://") else {
            let found = "DOCKER_HOST is not a local socket, so any agent that can connect to it controls the engine";
            return Check::bad(
                "socket",
                Warning,
                found,
                "keep agents off that address, or use TLS with DOCKER_TLS_VERIFY",
            );
        };
        let cure = format!("run chmod o-rwx {}, and keep the agent's account out of its group", quoted(socket));
        self.inspect("socket", &[socket.into()], WRITE, &cure)
            .unwrap_or_else(|| Check::ok("socket", format!("there is none at {socket}")))
    }

    /// `None` if none of the files exists.
    fn inspect(&self, name: &'static str, files: &[PathBuf], access: u32, cure: &str) -> Option<Check> {
        let mut found = Vec::new();
        for file in files {
            match chain(file) {
                Ok(chain) => found.push((file.as_path(), chain)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    let found = format!("cannot inspect {}: {error}", file.display());
                    return Some(Check::bad(name, Warning, found, "run this as the account that runs the server"));
                }
            }
        }
        (!found.is_empty()).then(|| self.judge(name, &found, access, cure))
    }

    fn judge(&self, name: &'static str, files: &[(&Path, Vec<Node>)], access: u32, cure: &str) -> Check {
        let facts: String =
            files.iter().map(|(file, chain)| format!("{}: {}\n", file.display(), self.owned(&chain[0]))).collect();
        let reaches = |account: &Account| files.iter().any(|(_, chain)| account.reaches(access, chain));
        if reaches(&Account { name: String::new(), uid: u32::MAX, groups: BTreeSet::new() }) {
            return Check::bad(name, Failed, facts + "every account has access", cure);
        }
        match &self.agent {
            Some(agent) if !reaches(agent) => Check::ok(name, format!("{facts}{} has no access", agent.name)),
            Some(agent) => {
                let owns = agent.uid == 0 || files.iter().any(|(_, chain)| chain[0].uid == agent.uid);
                Check::bad(
                    name,
                    Failed,
                    format!("{facts}{} has access", agent.name),
                    if owns { OWN_ACCOUNT } else { cure },
                )
            }
            None => {
                let names =
                    some_of(self.accounts.iter().filter(|account| reaches(account)).map(|account| &account.name));
                Check::bad(name, Warning, format!("{facts}an agent has access if it runs as: {names}"), OWN_ACCOUNT)
            }
        }
    }

    fn owned(&self, node: &Node) -> String {
        let owner = self.accounts.iter().find(|account| account.uid == node.uid).map(|account| account.name.clone());
        let group = self.groups.iter().find(|(gid, _)| *gid == node.gid).map(|(_, name)| name.clone());
        let (owner, group) = (owner.unwrap_or(node.uid.to_string()), group.unwrap_or(node.gid.to_string()));
        format!("mode {:03o}, owner {owner}, group {group}", node.mode)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Health, *};

    const PASSWD: &str = "root:x:0:0::/:/bin/sh\nserver:x:1:1::/:\nmember:x:2:2::/:\nborn:x:3:9::/:\nother:x:4:4::/:\n";

    fn check(agent: Option<&str>, mode: u32, folder_mode: u32) -> Check {
        let machine = |agent| Machine::of(PASSWD, "docker:x:9:member\n", agent);
        let agent = machine(None).accounts.into_iter().find(|account| Some(account.name.as_str()) == agent);
        let chain = vec![Node { uid: 1, gid: 9, mode }, Node { uid: 1, gid: 1, mode: folder_mode }];
        machine(agent).judge("socket", &[(Path::new("s"), chain)], WRITE, "")
    }

    #[test]
    fn everyone_with_access_is_named() {
        let found = check(None, 0o660, 0o755).found;
        assert_eq!(
            found,
            "s: mode 660, owner server, group docker\nan agent has access if it runs as: root, server, member, born"
        );
    }

    #[test]
    fn access_follows_the_mode_the_group_and_the_folders_above() {
        for (agent, mode, folder_mode, expected) in [
            (None, 0o666, 0o755, Health::Failed),
            (None, 0o666, 0o700, Health::Warning),
            (Some("other"), 0o660, 0o755, Health::Ok),
            (Some("member"), 0o660, 0o755, Health::Failed),
            (Some("member"), 0o640, 0o755, Health::Ok),
            (Some("member"), 0o660, 0o750, Health::Ok),
            (Some("server"), 0o000, 0o700, Health::Failed),
            (Some("root"), 0o600, 0o700, Health::Failed),
        ] {
            assert_eq!(check(agent, mode, folder_mode).status, expected, "{agent:?} {mode:o} {folder_mode:o}");
        }
    }
}
