# The manifests, fitted to the test cluster. deployment.py fills in the $NAMES.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../deploy/kubernetes
  - surroundings.yaml
images:
  - {name: proctor, newName: $SERVICE_IMAGE}
configMapGenerator:
  - name: proctor-settings
    namespace: proctor
    behavior: merge
    literals:
      - DOCKER_HOST=tcp://$HOST_IP:$BUILDER_PORT
      - PROCTOR_RUNTIME=firewalled
      - PROCTOR_WORKER_CPUS=2
      - PROCTOR_POOL_SIZE=2
      - PROCTOR_POOL_IDLE_SECONDS=20
patches:
  - path: worker.yaml
  - patch: |
      apiVersion: v1
      kind: Service
      metadata: {name: proctor, namespace: proctor}
      spec:
        type: NodePort
        ports: [{port: 7780, nodePort: 30780}]
