apiVersion: apps/v1
kind: Deployment
metadata:
  name: proctor-worker
  namespace: proctor
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: proctor, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: proctor-worker
      # The drain time, and then time to return jobs and delete pods.
      terminationGracePeriodSeconds: 150
      containers:
        - name: worker
          image: proctor
          args: [worker, --json]
          envFrom:
            - configMapRef: {name: proctor-settings}
            - secretRef: {name: proctor-database}
            - secretRef: {name: proctor-registry}
          env:
            - {name: PROCTOR_ENGINE, value: kubernetes}
            - {name: PROCTOR_KUBE_NAMESPACE, value: proctor-trials}
            - {name: PROCTOR_DRAIN_SECONDS, value: "120"}
            - {name: DOCKER_TLS_VERIFY, value: "1"}
            - {name: DOCKER_CERT_PATH, value: /etc/proctor/builder}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          # It listens once it has opened the database, so a rollout keeps the old worker until then. A worker
          # needs no liveness probe: the jobs of one that hangs return when their leases end.
          readinessProbe:
            tcpSocket: {port: 7471}
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: builder, mountPath: /etc/proctor/builder, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: builder
          secret: {secretName: proctor-builder, optional: true, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
