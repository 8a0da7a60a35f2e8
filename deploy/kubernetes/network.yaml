# Policies add up, so any other policy that selects a trial pod opens a way out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: proctor-trials
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-database
  namespace: proctor
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 5432}, {port: 53}, {port: 53, protocol: UDP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
  namespace: proctor
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: proctor, app.kubernetes.io/component: api}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {proctor-client: "true"}
      ports: [{port: 7780}]
  egress:
    # Webhooks.
    - ports: [{port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: worker
  namespace: proctor
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: proctor, app.kubernetes.io/component: worker}
  policyTypes: [Ingress, Egress]
  ingress:
    # Do not remove this. A trial pod shows that it is cut off by failing to reach its worker, which proves
    # nothing if the worker's side is what blocks it.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: proctor-trials}
      ports: [{port: 7471}]
  egress:
    # The registry, the Kubernetes API and the engine that builds images.
    - ports: [{port: 443}, {port: 6443}, {port: 2376}]
