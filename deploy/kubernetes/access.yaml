# For the API and migrations, which never call Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: proctor
  namespace: proctor
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: proctor-worker
  namespace: proctor
---
# Trial pods run under this one. Give it imagePullSecrets if the nodes cannot pull from the registry by themselves.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: proctor-trials
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: proctor-worker
  namespace: proctor-trials
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: proctor-worker
  namespace: proctor-trials
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proctor-worker}
subjects:
  - {kind: ServiceAccount, name: proctor-worker, namespace: proctor}
