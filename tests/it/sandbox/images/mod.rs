//! Task images: what setup leaves, and bases that Proctor did not make.

mod collection;
mod neighbours;
mod network;

use proctor::{
    domain::{
        Tree,
        run::{Job, Runner},
    },
    images::BaseImage,
    sandbox::SandboxError,
};
use serde_json::json;

use super::support::{Rig, engine, job, log, named, recipe};
use crate::{
    harness::{Server, docker, small_image},
    ops::backup_support::texts,
};

const INSTALL: &str = "python -m pip install -q --no-build-isolation --no-index";

/// The ids of the images and layers that a server has built, in order.
async fn images_of(server: &Server) -> Vec<String> {
    let installation = texts(&server.database_url(), "SELECT id::text FROM installation").await.remove(0);
    let filter = format!("--filter=label=proctor.made-by={installation}");
    let mut ids = docker(&["images", "--all", "--quiet", "--no-trunc", &filter]).unwrap();
    ids.sort();
    ids.dedup();
    ids
}

async fn remove_images_of(server: &Server) {
    for id in images_of(server).await {
        // A layer goes with the last image that is built on it.
        let _ = docker(&["rmi", "--force", &id]);
    }
}

async fn dockerfile(text: &str, files: &[(&str, &str)]) -> BaseImage {
    BaseImage::Dockerfile { text: text.replace("SMALL", small_image().await), context: Tree::of(files) }
}

#[tokio::test]
async fn what_setup_leaves_is_in_each_run_under_the_jobs_own_files() {
    let setup = [
        "mkdir out .git && cp old/gone.txt out/built && touch -d 2099-01-01 out/built .git/HEAD && chmod 600 out/built",
        "mkdir -p ~/.cargo/bin && echo 'echo tool' >~/.cargo/bin/tool && chmod 700 ~/.cargo/bin/tool",
        "ln -s /tmp linked && echo seed >replaced",
    ];
    let mut first = recipe(named(small_image().await), &setup, &[("old/gone.txt", "built\n"), ("kept.txt", "old\n")]);
    first.env.insert("WORD".to_owned(), "word".to_owned());
    let rig = Rig::of(&first).await;
    let files = [("kept.txt", "new\n"), ("linked/file", ""), ("replaced/file", "")];
    let said = rig
        .says("cat out/built kept.txt; tool; echo $WORD; find . -type f -newer out/built | sort; ls -A", &files)
        .await;
    assert_eq!(
        said,
        "built\nnew\ntool\nword\n./kept.txt\n./linked/file\n./replaced/file\nkept.txt\nlinked\nout\nreplaced"
    );
    assert_eq!(rig.builder.prepare(&first, &|line| panic!("{line}")).await.unwrap(), rig.spec.image_id);

    let second = Rig::of(&recipe(BaseImage::Prepared(rig.spec.image_id.clone()), &["cp out/built again"], &[])).await;
    assert_eq!(second.says("cat again out/built", &[]).await, "built\nbuilt");
    rig.finish().await;
    second.finish().await;
}

#[tokio::test]
async fn submitted_code_wins_over_an_installed_copy() {
    let project = "from setuptools import setup\nsetup(name='packaging', version='99', package_dir={'': 'code'}, \
                   packages=['packaging', 'space.inner'], py_modules=['single'])";
    let modules = ["code/packaging/__init__.py", "code/space/inner/__init__.py", "code/single.py"];
    let others = [("setup.py", project), ("code/packaging/gone.py", "")];
    let workspace = [&modules.map(|path| (path, "word = 'old'"))[..], &others].concat();
    let test = "def test_imports():
    import importlib.util, packaging.made, single, space.inner
    assert [packaging.word, single.word, space.inner.word] == ['new'] * 3
    assert not importlib.util.find_spec('packaging.gone')";
    let submitted = [&modules.map(|path| (path, "word = 'new'"))[..], &[("test_it.py", test)]].concat();
    let generate = "touch $(python -c 'import packaging; print(*packaging.__path__)')/made.py";
    let venv = "python -m venv --system-site-packages --without-pip .venv";

    for (before, target) in [("true", "."), ("true", "-e ."), (venv, ".")] {
        let mut recipe = recipe(named("python"), &[before, &format!("{INSTALL} {target}"), generate], &workspace);
        recipe.env.insert("PATH".to_owned(), "/workspace/.venv/bin:/usr/local/bin:/usr/bin:/bin".to_owned());
        let mut rig = Rig::of(&recipe).await;
        let fresh = rig.says("python -c 'import test_it; test_it.test_imports(); print(1)'", &submitted).await;
        assert_eq!(fresh, "1", "{:?}", recipe.setup);

        rig.spec.runner = Runner::Pytest;
        let params = json!({"nonce": "n", "run": [], "files": ["test_it.py"], "args": [], "as_configured": false});
        let params = proctor::domain::run::Params::of(&params);
        let forked = log(&rig.try_run(Job { runner: Runner::Pytest, params, ..job("", &submitted) }).await.unwrap());
        assert!(forked.contains("1 passed"), "{:?}: {forked}", recipe.setup);
        rig.finish().await;
    }
}

#[tokio::test]
async fn only_a_task_with_a_dependencys_namesake_has_its_own_image_and_that_does_not_replace_the_dependency() {
    let files = [("lib/pluggy/__init__.py", "raise SystemExit(9)")];
    let rig = Rig::of(&recipe(named("python"), &["true"], &files)).await;
    let image_for = async |path| {
        let recipe = recipe(named("python"), &["true"], &[(path, "")]);
        rig.builder.prepare(&recipe, &|line| panic!("{line}")).await.unwrap()
    };
    assert_eq!(image_for("one.py").await, image_for("src/other.py").await);
    assert_ne!(image_for("one.py").await, rig.spec.image_id);
    assert_eq!(
        rig.says("python -c 'import pluggy; print(pluggy.HookimplMarker.__name__)'", &files).await,
        "HookimplMarker"
    );
    rig.finish().await;
}

#[tokio::test]
async fn the_hosts_certificates_serve_the_build_and_do_not_stay() {
    let rig = Rig::of(&recipe(named("python"), &["test -s $PIP_CERT && echo $PIP_CERT >where"], &[])).await;
    let said = rig.says("ls $(cat where) /ca.pem 2>&1 | grep -c 'No such'; env | grep -ci -e cert -e proxy", &[]).await;
    assert_eq!(said, "2\n0");
    rig.finish().await;
}

#[tokio::test]
async fn a_recipe_that_cannot_be_made_is_refused_with_its_cause() {
    let rig = Rig::new().await;
    let absent = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string() + "/absent";
    let cases = [
        (
            recipe(named("python"), &["true", "expr 40 + 2; exit 7"], &[]),
            "`expr 40 + 2; exit 7` exited with status 7\n42",
        ),
        (recipe(named(&absent), &[], &[]), absent.as_str()),
        (recipe(named("no such?image"), &[], &[]), "no such?image"),
        (recipe(dockerfile("FROM SMALL\nRUN expr 4000 + 321; false", &[]).await, &[], &[]), "4321"),
        (recipe(dockerfile("FROM SMALL\nRUN <<EOF\nfalse\nEOF", &[]).await, &[], &[]), "has a heredoc"),
        (recipe(dockerfile("FROM scratch\nCOPY a /", &[("a", "")]).await, &[], &[]), "needs a working /bin/sh"),
    ];
    for (recipe, cause) in cases {
        let error = rig.builder.prepare(&recipe, &|_| ()).await.unwrap_err();
        assert!(matches!(&error, SandboxError::Refused(why) if why.contains(cause)), "{error}");
    }
    rig.finish().await;
}

#[tokio::test]
async fn a_registrys_rate_limit_is_waited_out() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let name = format!("{}/busy", listener.local_addr().unwrap());
    let refusal = json!({"errors": [{"code": "TOOMANYREQUESTS", "message": "slow down"}]});
    let limited = async move || (axum::http::StatusCode::TOO_MANY_REQUESTS, axum::Json(refusal));
    let registry = axum::Router::new().route("/v2/", axum::routing::get("{}")).fallback(limited);
    tokio::spawn(axum::serve(listener, registry).into_future());
    let rig = Rig::new().await;
    for base in [named(&name), dockerfile(&format!("FROM {name}"), &[]).await] {
        let error = rig.builder.prepare(&recipe(base, &[], &[]), &|_| ()).await.unwrap_err();
        assert!(matches!(&error, SandboxError::Unavailable(why) if why.contains("slow down")), "{error}");
    }
    rig.finish().await;
}

#[tokio::test]
async fn an_image_with_no_python_and_its_own_entrypoint_user_and_volume_works() {
    let text = "FROM --platform=$BUILDPLATFORM SMALL AS full
ARG TARGETARCH
RUN test -s $SSL_CERT_FILE && test $TARGETARCH && mkdir /small && cp -L --parents /bin/sh /bin/cat /bin/ls /bin/mkdir /bin/getent /small \\
 && ldd /bin/ls /bin/mkdir | grep -o ' /[^ ]*\\|\t/[^ ]*' | xargs cp -L --parents -t /small
FROM scratch
COPY --from=full /small /
COPY . /workspace
COPY note /data/
ENV PATH=/bin WORD=word
USER 7
VOLUME /data
HEALTHCHECK CMD false
ENTRYPOINT [\"false\"]";
    let base = dockerfile(text, &[("note", "note\n"), ("deleted", "")]).await;
    let rig = Rig::of(&recipe(base, &[], &[("deleted", "")])).await;
    let said = rig
        .says("ls -A . /.proctor; cat /data/note; echo $WORD; getent hosts localhost >/dev/null && echo resolves", &[])
        .await;
    assert_eq!(said, ".:\nnote\n\n/.proctor:\npython\nseed\nnote\nword\nresolves");
    let options = None::<bollard::query_parameters::InspectImageOptions>;
    let config = engine().await.inspect_image(&rig.spec.image_id, options).await.unwrap().config.unwrap();
    assert_eq!(config.volumes.unwrap_or_default(), [""; 0]);
    // The Dockerfile's image and its flat copy can be collected, but not while this one is needed.
    let sources = config.labels.unwrap().remove("proctor.sources").unwrap();
    let format = r#"--format={{len (index .Config.Labels "proctor.made-by") | lt 0}}"#;
    assert_eq!(docker(&[vec!["inspect", format], sources.split(' ').collect()].concat()).unwrap(), ["true"; 2]);
    rig.finish().await;
}

#[tokio::test]
async fn two_who_ask_for_one_image_at_once_get_the_same() {
    let recipe = recipe(named(small_image().await), &[&format!("echo {}", uuid::Uuid::new_v4())], &[]);
    let (one, other) = tokio::join!(Rig::of(&recipe), Rig::of(&recipe));
    let image = one.spec.image_id.clone();
    assert_eq!(image, other.spec.image_id);
    one.finish().await;
    other.finish().await;
    docker(&["rmi", "--force", &image]).unwrap();
}

#[tokio::test]
async fn a_crate_built_by_setup_is_rebuilt_from_the_submitted_source() {
    let manifest = ("Cargo.toml", "[package]\nname = 'say'\nversion = '0.1.0'\nedition = '2021'");
    let rig = Rig::of(&recipe(named("rust"), &["cargo build"], &[manifest, ("src/main.rs", "fn main() {}")])).await;
    assert_eq!(
        rig.says("cargo run -q --offline", &[manifest, ("src/main.rs", "fn main() { print!(\"new\") }")]).await,
        "new"
    );
    rig.finish().await;
}

/// `make test` runs this one first.
#[tokio::test]
async fn the_built_in_images_are_made() {
    let says = async |image, command| {
        let rig = Rig::of(&recipe(named(image), &[], &[])).await;
        let said = rig.says(command, &[]).await;
        rig.finish().await;
        said
    };
    let (server, python, rust) =
        tokio::join!(Server::start(), says("python", "python -m pytest --version"), says("rust", "cargo --version"));
    assert!(python.starts_with("pytest ") && rust.starts_with("cargo "), "{python}, {rust}");
    server.with_token(None).get("/readyz").await.expect(200);
}
