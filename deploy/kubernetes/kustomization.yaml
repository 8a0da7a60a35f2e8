# docs/kubernetes.md lists the Secrets that these need, and shows an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - access.yaml
  - network.yaml
  - migrate.yaml
  - api.yaml
  - worker.yaml
configMapGenerator:
  # The environment of both the API and the workers.
  - name: proctor-settings
    namespace: proctor
    literals:
      - PROCTOR_WORKER_CPUS=8
      - PROCTOR_WORKER_MEMORY_MB=16384
      - PROCTOR_POOL_SIZE=8
patches:
  - path: hardening.yaml
    target: {kind: Deployment|Job}
