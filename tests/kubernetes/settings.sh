# What the test cluster's scripts share.
export CLUSTER_DIR=${CLUSTER_DIR:-/var/tmp/proctor-cluster}
export CLUSTER_TOOLS=${CLUSTER_TOOLS:-$HOME/.cache/proctor-cluster-tools}
export KUBECONFIG=$CLUSTER_DIR/kubeconfig
export PATH=$PATH:/usr/sbin:$CLUSTER_TOOLS/bin:$CLUSTER_TOOLS/debian/usr/bin

# NET.0 joins the host to the node, NET.1 to NET.3 are pods, and NET.8 is services.
NET=${CLUSTER_NET:-10.213}
HOST_IP=$NET.0.1
NODE_IP=$NET.0.2
REGISTRY_PORT=${CLUSTER_REGISTRY_PORT:-5213}
# Docker and containerd both trust loopback without TLS.
REGISTRY=127.0.0.1:$REGISTRY_PORT
export NET HOST_IP NODE_IP REGISTRY_PORT REGISTRY
export no_proxy=$NODE_IP,$HOST_IP,127.0.0.1,${no_proxy:-}
export NO_PROXY=$no_proxy

kubectl() { command kubectl --cache-dir "$CLUSTER_DIR/cache" "$@"; }

# await WHAT COMMAND...
await() {
  local what=$1 deadline=$((SECONDS + 300)) said
  shift
  until said=$("$@" 2>&1); do
    if ((SECONDS > deadline)); then
      echo "gave up waiting for $what: $said (see $CLUSTER_DIR/logs)" >&2
      return 1
    fi
    sleep 1
  done
}
