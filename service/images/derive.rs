//! A task's image: its base, what its setup leaves, and an interpreter for the supervisor.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{
    BaseImage, ImageBuilder, Recipe,
    build::TIME_LIMIT,
    build_container::{BuildContainer, Done},
    builtin,
    cache::{Kind, SOURCES_LABEL},
    foreign, setup_lines,
};
use crate::{
    domain::{File, Tree, TreePath, text::clip},
    sandbox::{
        Progress, SandboxError, archive,
        docker::{host, image::Image, sharing},
        package,
        runtime::PYTHON_LABEL,
    },
};

/// Holds the scripts, the plan and the host's certificates. The last step deletes it.
const TOOLS: &str = "/.proctor/build";
/// Where the last step moves what setup left at the workdir.
const SEED: &str = "/.proctor/seed";
/// Where the `rust` image's compiler leaves its incremental state during setup.
const RUSTC_CACHE: &str = "/.proctor/rustc-cache";
/// `true` if the image has files of its own that a workspace may have to displace.
const PROJECT_LABEL: &str = "proctor.holds-project";
/// The names of the image's installed Python packages and modules, as a JSON list. It is `null` if they are not known.
const INSTALLED_LABEL: &str = "proctor.installed";

/// What `finish.py` prints.
#[derive(Deserialize)]
struct Finished {
    env: BTreeMap<String, String>,
    holds_project: bool,
}

pub(crate) async fn prepare(
    builder: &ImageBuilder,
    recipe: &Recipe,
    progress: Progress<'_>,
) -> Result<Image, SandboxError> {
    let client = &builder.docker.client;
    let (base, prepared) = match &recipe.base {
        BaseImage::Named(name) if builtin::FOR_TASKS.contains(&name.as_str()) => {
            (builtin::image(client, name, progress).await?, true)
        }
        BaseImage::Prepared(id) => (sharing::obtain(&builder.docker, id).await?, true),
        BaseImage::Named(name) => (foreign::named(builder, name, progress).await?, false),
        BaseImage::Dockerfile { text, context } => (foreign::built(builder, text, context, progress).await?, false),
    };
    if recipe.setup.is_empty() && prepared {
        return Ok(base);
    }
    let reads_workspace = || {
        holds_project(&base)
            || setup_lines::may_read_workspace(&recipe.setup, &environment(&base, recipe), &recipe.workdir)
    };
    if recipe.setup.is_empty() || !reads_workspace() {
        // Most images hold nothing of the project, so all their tasks can share one derived image.
        let shared = derived(builder, &base, recipe, &Tree::default(), progress).await?;
        if !holds_project(&shared) && (recipe.setup.is_empty() || !may_have_installed(&shared, &recipe.workspace)) {
            return Ok(shared);
        }
    }
    derived(builder, &base, recipe, &recipe.workspace, progress).await
}

fn holds_project(image: &Image) -> bool {
    image.labels.get(PROJECT_LABEL).is_some_and(|holds| holds == "true")
}

/// Whether the image may hold a copy of the workspace's Python code, which a task's own image replaces with a link.
fn may_have_installed(image: &Image, workspace: &Tree) -> bool {
    let installed =
        image.labels.get(INSTALLED_LABEL).and_then(|names| serde_json::from_str::<HashSet<&str>>(names).ok());
    let mut names =
        workspace.paths().filter(|path| path.name().ends_with(".py")).flat_map(|path| path.as_str().split('/'));
    names.any(|name| installed.as_ref().is_none_or(|installed| installed.contains(name)))
}

fn environment<'a>(base: &'a Image, recipe: &'a Recipe) -> BTreeMap<&'a str, &'a str> {
    let own = recipe.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    base.env.iter().filter_map(|pair| pair.split_once('=')).chain(own).collect()
}

async fn derived(
    builder: &ImageBuilder,
    base: &Image,
    recipe: &Recipe,
    workspace: &Tree,
    progress: Progress<'_>,
) -> Result<Image, SandboxError> {
    let mut tools = package::folder("prepare");
    let key = json!([base.id, base.env, recipe.setup, recipe.env, recipe.workdir, workspace.digest(), tools.digest()]);
    let tag = builder.cache_tag(Kind::Task, key);
    let make = async {
        progress("preparing the task's image");
        let mut env = environment(base, recipe);
        let container = BuildContainer::start(builder, &base.id, assignments(&env)).await?;

        let plan = json!({"workdir": recipe.workdir, "paths": workspace.paths().collect::<Vec<_>>()});
        let mut borrowed = host::proxy_variables();
        let mut add = |name, content| tools.insert(TreePath::new(name).expect("a valid path"), File::regular(content));
        add("plan.json", plan.to_string().into_bytes());
        if let Some(bundle) = host::ca_bundle() {
            add("ca.pem", bundle);
            borrowed.extend(host::CA_VARIABLES.map(|name| (name.to_owned(), format!("{TOOLS}/ca.pem"))));
        }
        borrowed.retain(|name, _| !recipe.env.contains_key(name));
        container.upload("/", archive::tar(&tools, TOOLS)).await?;
        container.step("making the workdir", &["/bin/sh", &format!("{TOOLS}/begin.sh"), &recipe.workdir]).await?;
        container.upload("/", archive::tar(workspace, &recipe.workdir)).await?;
        // Any other base may hold a build of other sources, which cargo would take for a build of these.
        let is_bare = matches!(&recipe.base, BaseImage::Named(name) if builtin::FOR_TASKS.contains(&name.as_str()));
        if is_bare && workspace.paths().any(|path| path.name() == "Cargo.toml") {
            container.step("noting the time", &["touch", &format!("{TOOLS}/laid")]).await?;
            borrowed.insert("PROCTOR_RUSTC_CACHE".into(), RUSTC_CACHE.into());
        }
        run_setup(&container, recipe, &assignments(&borrowed), progress).await.map_err(|error| match error {
            SandboxError::Refused(why) => SandboxError::Refused(why + builder.network.proxy_hint()),
            other => other,
        })?;

        let mut python = interpreter(builder, &container, progress).await?;
        let mut installed = Value::Null;
        // A private interpreter does not know what the image's own has.
        if let ([own], true) = (&python[..], workspace.is_empty()) {
            let names = container.step("listing packages", &[own, "-B", &format!("{TOOLS}/installed.py")]).await?;
            // A long list arrives without its start.
            installed = serde_json::from_str(&names).unwrap_or_default();
        }
        let script = format!("{TOOLS}/finish.py");
        let command: Vec<&str> = python.iter().map(String::as_str).chain(["-B", &script]).collect();
        let finished: Finished = serde_json::from_str(&container.step("keeping what setup left", &command).await?)
            .map_err(|error| SandboxError::Failed(format!("the image's last step gave no report: {error}")))?;
        env.extend(finished.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        // The workdir is empty when a container starts, so a virtual environment there is run from the seed.
        if let Ok(inside) = Path::new(&python[0]).strip_prefix(&recipe.workdir) {
            python[0] = format!("{SEED}/{}", inside.display());
        }
        let labels = [
            (PYTHON_LABEL, json!(python)),
            (PROJECT_LABEL, json!(finished.holds_project)),
            (INSTALLED_LABEL, installed),
        ];
        let mut labels = HashMap::from(labels.map(|(name, value)| (name.to_owned(), value.to_string())));
        labels.extend([builder.maker_label(), (SOURCES_LABEL.to_owned(), base.sources.join(" "))]);
        container.commit(&tag, assignments(&env), labels).await
    };
    builder.cached(&tag, progress, Box::pin(make)).await
}

fn assignments<K: AsRef<str>, V: AsRef<str>>(env: impl IntoIterator<Item = (K, V)>) -> Vec<String> {
    env.into_iter().map(|(name, value)| format!("{}={}", name.as_ref(), value.as_ref())).collect()
}

async fn run_setup(
    container: &BuildContainer,
    recipe: &Recipe,
    env: &[String],
    progress: Progress<'_>,
) -> Result<(), SandboxError> {
    let deadline = Instant::now() + TIME_LIMIT;
    for line in &recipe.setup {
        progress(&format!("setup: {}", clip(line, 100)));
        let fault = match timeout_at(deadline, container.exec(&["/bin/sh", "-c", line], &recipe.workdir, env)).await {
            Ok(done) => match done? {
                Done { status: 0, .. } => continue,
                Done { status, output } => format!("exited with status {status}\n{output}"),
            },
            Err(_) => format!("was still running {} minutes after setup began", TIME_LIMIT.as_secs() / 60),
        };
        return Err(SandboxError::Refused(format!("the setup line `{}` {}", clip(line, 500), fault.trim_end())));
    }
    Ok(())
}

/// The command for the image's own Python if that will do, and otherwise for a private one that this adds.
async fn interpreter(
    builder: &ImageBuilder,
    container: &BuildContainer,
    progress: Progress<'_>,
) -> Result<Vec<String>, SandboxError> {
    const PRIVATE: &str = "/.proctor/python";
    let own = container.step("looking for Python", &["/bin/sh", &format!("{TOOLS}/find-python.sh")]).await?;
    if own.starts_with('/') {
        return Ok(vec![own]);
    }
    progress("the image has no Python 3.8 or later; adding a private one");
    let donor = BuildContainer::start(
        builder,
        &builtin::image(&builder.docker.client, "python", progress).await?.id,
        Vec::new(),
    )
    .await?;
    donor.upload("/", archive::tar(&package::folder("prepare"), TOOLS)).await?;
    donor.step("packing Python", &["/bin/sh", &format!("{TOOLS}/pack-python.sh"), PRIVATE]).await?;
    container.upload("/.proctor", donor.download(PRIVATE)).await?;
    let command = format!("{PRIVATE}/lib/ld.so --library-path {PRIVATE}/lib {PRIVATE}/bin/python3 -I -S -X utf8");
    Ok(command.split(' ').map(str::to_owned).collect())
}
