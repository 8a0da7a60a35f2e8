# The only pod that holds the database owner's password.
apiVersion: batch/v1
kind: Job
metadata:
  name: proctor-migrate
  namespace: proctor
spec:
  # A Job cannot be changed, so this one goes away before the next upgrade.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: {app.kubernetes.io/name: proctor, app.kubernetes.io/component: migrate}
    spec:
      serviceAccountName: proctor
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: proctor
          args: [migrate, --grant, proctor_service]
          envFrom:
            - secretRef: {name: proctor-database-owner}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
