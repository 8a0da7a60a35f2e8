//! The cluster that `make test-kubernetes` starts and describes in the environment.

use std::{env, sync::Arc};

use proctor::sandbox::Sandbox;

#[derive(Clone)]
#[cfg_attr(not(feature = "kubernetes"), allow(dead_code))]
pub struct Namespace {
    pub name: String,
    pub runtime_class: Option<String>,
    pub probe: Option<std::net::SocketAddr>,
}

/// None unless the sandbox tests are to run on Kubernetes.
pub fn configured() -> Option<Namespace> {
    (env::var("PROCTOR_TEST_ENGINE").as_deref() == Ok("kubernetes")).then(|| Namespace {
        name: env::var("PROCTOR_KUBE_NAMESPACE").unwrap(),
        runtime_class: env::var("PROCTOR_RUNTIME").ok(),
        probe: env::var("PROCTOR_KUBE_PROBE_ADDRESS").ok().map(|address| address.parse().unwrap()),
    })
}

impl Namespace {
    #[cfg(feature = "kubernetes")]
    pub async fn connect(&self, installation: &str) -> Arc<dyn Sandbox> {
        use proctor::sandbox::{Cluster, Kubernetes};
        let Self { name: namespace, runtime_class, probe } = self.clone();
        let registry = env::var("PROCTOR_REGISTRY").unwrap().parse().unwrap();
        let cluster = Cluster { namespace, runtime_class, registry, probe };
        Arc::new(Kubernetes::connect(cluster, installation).await.unwrap())
    }

    #[cfg(not(feature = "kubernetes"))]
    pub async fn connect(&self, _: &str) -> Arc<dyn Sandbox> {
        panic!("PROCTOR_TEST_ENGINE=kubernetes needs --features kubernetes")
    }

    /// Its output, or its complaint.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String, String> {
        let mut kubectl = tokio::process::Command::new("kubectl");
        let output = kubectl.args(["--namespace", &self.name]).args(args).output().await.unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub async fn pods(&self, labels: &str) -> Vec<String> {
        let names = self.kubectl(&["get", "pods", "-l", labels, "-o=jsonpath={.items[*].metadata.name}"]).await;
        names.unwrap().split_whitespace().map(str::to_owned).collect()
    }
}
