//! The logins that `docker login` saved, in its file or with a credential helper.

use std::collections::HashMap;

use bollard::auth::DockerCredentials;
use docker_credential::DockerCredential;

/// The name under which Docker keeps the login of its own registry.
const DEFAULT_REGISTRY: &str = "https://index.docker.io/v1/";

/// The login for the registry that holds `image`, if there is one.
pub(crate) async fn for_image(image: &str) -> Option<DockerCredentials> {
    let registry = registry_of(image).to_owned();
    // A credential helper is another program, and may take its time.
    tokio::task::spawn_blocking(|| for_registry(registry)).await.ok()?
}

/// The logins for these images, by registry.
pub(crate) async fn for_images(images: impl Iterator<Item = &str>) -> HashMap<String, DockerCredentials> {
    let mut logins = HashMap::new();
    for image in images {
        logins.extend(for_image(image).await.map(|login| (registry_of(image).to_owned(), login)));
    }
    logins
}

pub fn for_registry(registry: String) -> Option<DockerCredentials> {
    // A helper reports that it has no login as a failure.
    let saved = docker_credential::get_credential(&registry).ok()?;
    let login = DockerCredentials { serveraddress: Some(registry), ..Default::default() };
    Some(match saved {
        DockerCredential::IdentityToken(token) => DockerCredentials { identitytoken: Some(token), ..login },
        DockerCredential::UsernamePassword(user, password) => {
            DockerCredentials { username: Some(user), password: Some(password), ..login }
        }
    })
}

fn registry_of(image: &str) -> &str {
    match image.split_once('/') {
        Some(("docker.io" | "index.docker.io", _)) => DEFAULT_REGISTRY,
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => host,
        _ => DEFAULT_REGISTRY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_part_is_a_registry_only_if_it_looks_like_a_host() {
        let images = ["python:3.12", "team/app:1.0", "docker.io/team/app", "localhost/app", "images.test:5000/a/b"];
        let default = DEFAULT_REGISTRY;
        assert_eq!(images.map(registry_of), [default, default, default, "localhost", "images.test:5000"]);
    }
}
