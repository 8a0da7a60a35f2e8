//! Base images that a task's author supplies, by name or as a Dockerfile.

use std::collections::HashMap;

use super::{
    Docker,
    bench::Bench,
    build, host,
    image::{Image, Startup},
};
use crate::{
    domain::{
        digest::Digest,
        tree::{File, Tree, TreePath},
    },
    sandbox::{BaseImage, Progress, SandboxError, archive},
};

/// Where a Dockerfile's steps find the host's certificates.
const BUNDLE: &str = ".proctor/build/ca.pem";
const DOCKERFILE: &str = ".proctor.Dockerfile";

impl Docker {
    /// Pulls or builds an author's image, and says how it would start. A built-in image's name is not known here.
    pub async fn startup(&self, base: &BaseImage, progress: Progress<'_>) -> Result<Startup, SandboxError> {
        let image = match base {
            BaseImage::Named(name) => named(self, name, progress).await?,
            BaseImage::Prepared(id) => Image::get(&self.client, id).await?,
            BaseImage::Dockerfile { text, context } => built(self, text, context, progress).await?,
        };
        Ok(image.startup)
    }
}

pub async fn named(docker: &Docker, name: &str, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let image = build::pulled(&docker.client, name, progress).await?;
    if image.has_volumes { flattened(docker, image, progress).await } else { Ok(image) }
}

pub async fn built(docker: &Docker, text: &str, context: &Tree, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let client = &docker.client;
    let tag = format!("proctor-dockerfile:{:.24}", Digest::of_parts([text.as_bytes(), &context.digest().0]));
    let make = async {
        progress("building the task's Dockerfile");
        let mut text = text.to_owned();
        if let Some(bundle) = host::ca_bundle() {
            // In an image and not in the context, where `COPY .` would pick it up.
            let (source, files) = (format!("proctor-trust:{:.12}", Digest::of(&bundle)), one_file(BUNDLE, bundle));
            build::once(client, &source, progress, build::import(client, &source, archive::tar(&files, ""))).await?;
            text = trusting(&text, &source);
        }
        let mut context = context.clone();
        context.overlay(&one_file(DOCKERFILE, text.into_bytes()));
        // The engine keeps a Dockerfile that is ignored out of `COPY .` too.
        let ignored = context.get(".dockerignore").map(|file| file.content().to_vec()).unwrap_or_default();
        let ignored = [&ignored[..], b".dockerignore", DOCKERFILE.as_bytes()].join(&b'\n');
        context.overlay(&one_file(".dockerignore", ignored));
        build::dockerfile(client, &tag, (&context, DOCKERFILE), HashMap::new(), progress).await
    };
    flattened(docker, build::once(client, &tag, progress, make).await?, progress).await
}

/// The same files as one layer, without the host's certificates and without volumes.
///
/// A volume would be a writable disk with no limit, and what setup wrote there would be lost.
async fn flattened(docker: &Docker, image: Image, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let tag = format!("proctor-flat:{:.24}", Digest::of(&image.id));
    let make = async {
        progress("copying the image into one layer");
        let bench = Bench::create(docker, &image.id, Vec::new()).await?;
        bench.upload("/", archive::tar(&one_file(BUNDLE, Vec::new()), "")).await?;
        build::import(&docker.client, &tag, bench.export()).await
    };
    let flat = build::once(&docker.client, &tag, progress, make).await?;
    Ok(Image { env: image.env, startup: image.startup, ..flat })
}

fn one_file(path: &str, content: Vec<u8>) -> Tree {
    [(TreePath::new(path).expect("a valid path"), File::regular(content))].into_iter().collect()
}

/// Gives each stage of a Dockerfile the certificates in the image `source`.
fn trusting(dockerfile: &str, source: &str) -> String {
    let arguments = host::CA_VARIABLES.map(|name| format!("{name}=/{BUNDLE}")).join(" ");
    let (mut result, mut continued, mut in_from) = (String::new(), false, false);
    for line in dockerfile.trim_start_matches('\u{feff}').lines() {
        result.extend([line, "\n"]);
        let Some(first) = line.split_whitespace().next().filter(|word| !word.starts_with('#')) else { continue };
        if !continued {
            in_from = first.eq_ignore_ascii_case("FROM");
        }
        continued = line.trim_end().ends_with('\\');
        if in_from && !continued {
            result += &format!("COPY --from={source} /{BUNDLE} /{BUNDLE}\nARG {arguments}\n");
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn certificates_follow_each_whole_from_instruction_and_nothing_else() {
        let text = trusting("from a \\\r\n  AS one\r\nRUN python -c '\\\nfrom x import y'\nFROM b", "trust");
        let lines: Vec<_> = text.lines().collect();
        let before: Vec<_> = lines.windows(2).filter(|pair| pair[1].starts_with("COPY")).map(|pair| pair[0]).collect();
        assert_eq!(before, ["  AS one", "FROM b"]);
    }
}
