# Not in the base: it needs an adapter that serves proctor_jobs_queued as an external metric.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: proctor-worker
  namespace: proctor
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: proctor-worker}
  minReplicas: 1
  # As many as the quota has room for.
  maxReplicas: 2
  metrics:
    - type: External
      external:
        metric: {name: proctor_jobs_queued}
        target: {type: AverageValue, averageValue: "32"}
