# What a real cluster would already have: storage, and a database.
apiVersion: v1
kind: PersistentVolume
metadata: {name: proctor-data}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: $VOLUME}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]
---
apiVersion: v1
kind: Service
metadata: {name: postgres, namespace: default}
spec:
  clusterIP: $DATABASE_IP
  selector: {app: postgres}
  ports: [{port: 5432}]
---
apiVersion: v1
kind: Pod
metadata:
  name: postgres
  namespace: default
  labels: {app: postgres}
spec:
  containers:
    - name: postgres
      image: $POSTGRES_IMAGE
      readinessProbe:
        tcpSocket: {port: 5432}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: password, mountPath: /password, subPath: password}
  volumes:
    - name: data
      emptyDir: {}
    - name: password
      secret: {secretName: postgres}
