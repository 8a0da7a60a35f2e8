# The signing key, the latest checkpoint and the first tokens. Every replica shares it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: proctor-data
  namespace: proctor
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proctor-api
  namespace: proctor
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: proctor, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: proctor
      # A ReadWriteOnce volume is on one node at a time. With ReadWriteMany, remove this.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: *labels
      containers:
        - name: api
          image: proctor
          args: [serve, --no-worker, --json]
          envFrom:
            - configMapRef: {name: proctor-settings}
            - secretRef: {name: proctor-database}
          ports:
            - {name: http, containerPort: 7780}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # /readyz fails on every replica at once when no worker is up. The API must then still queue trials
          # and report the queue's depth.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Time for the Service to stop sending requests here.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/proctor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: proctor-data}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: proctor
  namespace: proctor
spec:
  selector: {app.kubernetes.io/name: proctor, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 7780, targetPort: http}
