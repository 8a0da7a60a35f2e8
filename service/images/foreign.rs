//! Base images that a task's author supplies, by name or as a Dockerfile.

use std::collections::BTreeMap;

use serde_json::json;

use super::{BaseImage, ImageBuilder, build, build_container::BuildContainer, cache::Kind};
use crate::{
    domain::{Digest, File, Tree, TreePath},
    formats::dockerfile::Dockerfile,
    sandbox::{
        Progress, SandboxError, archive,
        docker::{
            client::Client,
            host,
            image::{Image, Startup},
            login, sharing,
        },
    },
};

/// Where a Dockerfile's steps find the host's certificates.
const BUNDLE: &str = ".proctor/build/ca.pem";
const DOCKERFILE: &str = ".proctor.Dockerfile";

impl ImageBuilder {
    /// Pulls or builds an author's image, and says how it would start. A built-in image's name is not known here.
    pub async fn startup(&self, base: &BaseImage, progress: Progress<'_>) -> Result<Startup, SandboxError> {
        let image = match base {
            BaseImage::Named(name) => named(self, name, progress).await?,
            BaseImage::Prepared(id) => sharing::obtain(&self.docker, id).await?,
            BaseImage::Dockerfile { text, context } => built(self, text, context, progress).await?,
        };
        Ok(image.startup)
    }
}

pub(crate) async fn named(builder: &ImageBuilder, name: &str, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let image = build::pulled(&builder.docker.client, name, progress).await?;
    if image.has_volumes { flattened(builder, image, progress).await } else { Ok(image) }
}

pub(crate) async fn built(
    builder: &ImageBuilder,
    text: &str,
    context: &Tree,
    progress: Progress<'_>,
) -> Result<Image, SandboxError> {
    let client = &builder.docker.client;
    let dockerfile = Dockerfile::parse(text).map_err(|error| SandboxError::Refused(error.to_string()))?;
    let tag = builder.cache_tag(Kind::Dockerfile, json!([text, context.digest()]));
    let make = async {
        progress("building the task's Dockerfile");
        // Each stage begins with the label, so that the layers of a build that fails can be found and removed too.
        let mut preamble = builder.maker_instruction() + "\n";
        if let Some(bundle) = host::ca_bundle() {
            // In an image and not in the context, where `COPY .` would pick it up.
            let (source, files) = (format!("proctor-trust:{:.12}", Digest::of(&bundle)), one_file(BUNDLE, bundle));
            let import = build::import(client, &source, Vec::new(), archive::tar(&files, ""));
            build::once(client, &source, progress, Box::pin(import)).await?;
            preamble += &trusting(&source);
        }
        let platform = platform_arguments(client).await?;
        let declared = format!("ARG {}", Vec::from_iter(platform.keys().cloned()).join(" "));
        let mut context = context.clone();
        context.overlay(&one_file(DOCKERFILE, dockerfile.with_instructions(&declared, &preamble).into_bytes()));
        // The engine keeps a Dockerfile that is ignored out of `COPY .` too.
        let ignored = context.get(".dockerignore").map(|file| file.content().to_vec()).unwrap_or_default();
        let ignored = [&ignored[..], b".dockerignore", DOCKERFILE.as_bytes()].join(&b'\n');
        context.overlay(&one_file(".dockerignore", ignored));
        let logins = login::for_images(dockerfile.sources()).await;
        let arguments = platform.into_iter().collect();
        let source = build::Source { context: &context, file: DOCKERFILE, arguments, logins };
        build::dockerfile(client, &tag, source, &builder.network, progress).await
    };
    flattened(builder, builder.cached(&tag, progress, Box::pin(make)).await?, progress).await
}

/// The arguments that BuildKit defines by itself. The classic builder would leave them empty, and say nothing.
async fn platform_arguments(client: &Client) -> Result<BTreeMap<String, String>, SandboxError> {
    let architecture = client.version().await?.arch.clone().unwrap_or_default();
    let parts = [("PLATFORM", format!("linux/{architecture}")), ("OS", "linux".to_owned()), ("ARCH", architecture)];
    let of = |side| parts.clone().map(|(part, value)| (format!("{side}{part}"), value));
    Ok(of("BUILD").into_iter().chain(of("TARGET")).collect())
}

/// The same files as one layer, without the host's certificates and without volumes.
///
/// A volume would be a writable disk with no limit, and what setup wrote there would be lost.
async fn flattened(builder: &ImageBuilder, image: Image, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let tag = builder.cache_tag(Kind::Flat, json!(image.id));
    let make = async {
        progress("copying the image into one layer");
        let container = BuildContainer::create(builder, &image.id, Vec::new()).await?;
        container.upload("/", archive::tar(&one_file(BUNDLE, Vec::new()), "")).await?;
        build::import(&builder.docker.client, &tag, vec![builder.maker_instruction()], container.export()).await
    };
    let flat = builder.cached(&tag, progress, Box::pin(make)).await?;
    let sources = vec![image.id, flat.id.clone()];
    Ok(Image { env: image.env, startup: image.startup, sources, ..flat })
}

fn one_file(path: &str, content: Vec<u8>) -> Tree {
    [(TreePath::new(path).expect("a valid path"), File::regular(content))].into_iter().collect()
}

/// The instructions that give a stage the certificates in the image `source`.
fn trusting(source: &str) -> String {
    let arguments = host::CA_VARIABLES.map(|name| format!("{name}=/{BUNDLE}")).join(" ");
    format!("COPY --from={source} /{BUNDLE} /{BUNDLE}\nARG {arguments}\n")
}
