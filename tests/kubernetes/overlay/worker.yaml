apiVersion: apps/v1
kind: Deployment
metadata: {name: proctor-worker, namespace: proctor}
spec:
  template:
    spec:
      # Builds run on the host, so they need the certificates that it trusts.
      containers:
        - name: worker
          env: [{name: SSL_CERT_FILE, value: /etc/proctor/builder/host-bundle.pem}]
      # Gives the registry the same loopback address here as on the host and the node.
      initContainers:
        - name: registry
          image: $REGISTRY/busybox:test
          restartPolicy: Always
          command: [sh, -c, "trap exit TERM; nc -ll -p $REGISTRY_PORT -e nc $NODE_IP $REGISTRY_PORT & wait"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
