//! The `docker` command, and the images that tests build on.

use std::process::Command;

use proctor::{
    domain::{Digest, Tree},
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::Docker,
};
use tokio::sync::OnceCell;

/// Run in the `python` image, it prints a tar archive of the usual commands and of Python without its packages.
const PACK: &str = r#"
programs=$(which sh bash python python3 ldd getent grep sed find xargs tar; dpkg -L coreutils | grep bin/.)
libraries=$(ldd $programs /usr/lib/python3*/lib-dynload/* 2>/dev/null | grep -o '/lib[^ ]*\.so[^ :]* ')
mkdir -p /small/usr/bin /small/usr/lib /small/usr/lib64 /small/root /small/etc && cd /small
ln -s usr/bin usr/lib usr/lib64 . && mkdir -m 1777 tmp
cp -L $programs usr/bin && ln -sf python3 usr/bin/python
for library in $(printf '%s\n' $libraries | sort -u); do install -D "$library" ".$library"; done
cp -a /usr/lib/python3.* usr/lib && cp /etc/passwd /etc/group etc
tar -c .
"#;

/// Runs the `docker` command and gives the lines that it prints, or its complaint.
pub fn docker(args: &[&str]) -> Result<Vec<String>, String> {
    let output = Command::new("docker").args(args).output().map_err(|cause| format!("cannot run docker: {cause}"))?;
    if !output.status.success() {
        return Err(format!("docker {}: {}", args.join(" "), String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}

/// The name of the built-in `python` image, which is made if need be.
pub async fn python_image() -> String {
    let recipe = Recipe {
        base: BaseImage::Named("python".to_owned()),
        setup: Vec::new(),
        env: Default::default(),
        workdir: "/workspace".to_owned(),
        workspace: Tree::default(),
    };
    let builder = ImageBuilder::new(Docker::connect("tests").await.unwrap());
    let id = builder.prepare(&recipe, &|step| eprintln!("{step}")).await.unwrap();
    docker(&["inspect", "--format={{index .RepoTags 0}}", &id]).unwrap().remove(0)
}

/// The name of a base with a tenth of the files of `python`, since some storage drivers walk them all at each build
/// step. Like a built-in image, it is kept for later runs.
pub async fn small_image() -> &'static str {
    static NAME: OnceCell<String> = OnceCell::const_new();
    NAME.get_or_init(async || {
        let python = python_image().await;
        let name = format!("proctor-test-small:{:.12}", Digest::of(format!("{python}{PACK}")));
        if docker(&["image", "inspect", &name]).is_err() {
            let import = r#"docker run --rm --network=none --log-driver=none "$0" sh -ec "$1" |
                docker import --change='ENV PATH=/usr/bin' - "$2""#;
            let done = Command::new("bash").args(["-o", "pipefail", "-c", import, &python, PACK, &name]).output();
            if !done.as_ref().is_ok_and(|done| done.status.success()) {
                let _ = docker(&["rmi", &name]);
                panic!("the small image could not be made: {done:?}");
            }
        }
        name
    })
    .await
}
