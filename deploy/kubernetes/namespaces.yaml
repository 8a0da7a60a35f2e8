apiVersion: v1
kind: Namespace
metadata:
  name: proctor
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Keep nothing else here: a worker can start a pod that mounts any Secret of this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: proctor-trials
  labels:
    # Under `separate` isolation a pod starts as root, to become two users. All others meet `restricted`.
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/audit: restricted
---
# Room for two workers, each with its running trials and its pool.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: trials
  namespace: proctor-trials
spec:
  hard:
    pods: "64"
    limits.cpu: "32"
    limits.memory: 64Gi
