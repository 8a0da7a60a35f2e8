# The test cluster enforces no NetworkPolicy, so a pod's RuntimeClass picks its network. Without one it is open.
# Loopback only.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: no-network}
handler: no-network
---
# An interface whose every packet the node drops, as under a default-deny NetworkPolicy.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: firewalled}
handler: firewalled
---
apiVersion: v1
kind: Namespace
metadata:
  name: sandbox-tests
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: Namespace
metadata:
  name: sandbox-tests-restricted
  labels: {pod-security.kubernetes.io/enforce: restricted}
