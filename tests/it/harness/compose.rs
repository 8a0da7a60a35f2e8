//! `deploy/compose.yaml`, brought up under a name of its own with the binary under test.

use std::{env, fs, os::unix::fs::MetadataExt, process::Command};

use tempfile::TempDir;

use super::{Client, docker, fragile_postgres};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");

/// Dropping it removes its containers, networks, volumes and image.
pub struct Compose {
    /// Of the project, and of the service's image.
    pub name: String,
    folder: TempDir,
}

impl Compose {
    /// Builds the image and writes `.env`, with `settings` in it. Nothing is started.
    pub async fn prepare(settings: &str) -> Self {
        let (name, folder) = (format!("proctor-test-{}", uuid::Uuid::new_v4().simple()), TempDir::new().unwrap());
        let (database, context) = (fragile_postgres::image().await, folder.path().join("binary"));
        fs::create_dir(&context).unwrap();
        let mut strip = Command::new("strip");
        assert!(
            strip.arg("-o").arg(context.join("proctor")).arg(env!("CARGO_BIN_EXE_proctor")).status().unwrap().success()
        );
        let file = format!("--file={DEPLOY}/Dockerfile");
        let mut build = vec!["build", &file, "--network=host", "--force-rm"];
        if docker(&["image", "inspect", "proctor-base:bookworm"]).is_ok() {
            build.push("--build-arg=BASE=proctor-base:bookworm");
        }
        build.extend(["--build-arg=http_proxy", "--build-arg=https_proxy", context.to_str().unwrap()]);
        // The stage under the binary is slow to build. Like a built-in image, it is kept for later runs.
        for (stage, tag) in [("runtime", "proctor-test-runtime"), ("ready", &name)] {
            docker(&[&build[..], &["--target", stage, "--tag", tag]].concat()).unwrap();
        }
        let group = fs::metadata("/var/run/docker.sock").unwrap().gid();
        let own =
            format!("PROCTOR_IMAGE={name}\nPROCTOR_DATABASE_IMAGE={database}\nPROCTOR_PORT=0\nDOCKER_GID={group}");
        fs::write(folder.path().join(".env"), format!("{own}\n{settings}\n")).unwrap();
        Self { name, folder }
    }

    /// Runs Compose: the program in `PROCTOR_TEST_COMPOSE`, or else Docker's plugin, or else `docker-compose`.
    pub fn run(&self, args: &[&str]) -> Result<String, String> {
        self.run_with(&[], args)
    }

    /// The same, with variables that override `.env`.
    pub fn run_with(&self, variables: &[(&str, &str)], args: &[&str]) -> Result<String, String> {
        let found = if docker(&["compose", "version"]).is_ok() { "docker compose" } else { "docker-compose" };
        let program = env::var("PROCTOR_TEST_COMPOSE").unwrap_or_else(|_| found.to_owned());
        let mut words = program.split(' ');
        let mut command = Command::new(words.next().unwrap());
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PROCTOR_")) {
            command.env_remove(name);
        }
        command.args(words).args(["--project-name", &self.name, "--file", &format!("{DEPLOY}/compose.yaml")]);
        command.arg("--env-file").arg(self.folder.path().join(".env")).args(args).envs(variables.iter().copied());
        let output = command.output().map_err(|cause| format!("cannot run {program}: {cause}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub fn container(&self, service: &str) -> String {
        let labels = [("project", self.name.as_str()), ("service", service)];
        let [project, service] = labels.map(|(key, value)| format!("--filter=label=com.docker.compose.{key}={value}"));
        docker(&["ps", "--quiet", &project, &service]).unwrap().remove(0)
    }

    /// A client on the host, through the published port.
    pub fn client(&self, token: Option<&str>) -> Client {
        let address = docker(&["port", &self.container("api"), "7780"]).unwrap().remove(0);
        Client::new(
            proctor::http_client::plain_builder().no_proxy().build().unwrap(),
            &format!("http://{address}"),
            token,
        )
    }

    pub fn as_role(&self, role: &str) -> Client {
        let token = docker(&["exec", &self.container("api"), "cat", &format!("/var/lib/proctor/tokens/{role}")]);
        self.client(Some(&token.unwrap()[0]))
    }
}

impl Drop for Compose {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.run(&["logs", "--no-color", "--tail=20"]).unwrap_or_else(|error| error));
        }
        let _ = self.run(&["down", "--volumes"]);
        let _ = docker(&["rmi", &self.name]);
    }
}
