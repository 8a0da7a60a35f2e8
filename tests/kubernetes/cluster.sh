#!/usr/bin/env bash
# A real one-node Kubernetes for tests, with an image registry. It needs root, and pulls no image.
#   cluster.sh up     starts it, and writes its settings to $CLUSTER_DIR/env
#   cluster.sh down   stops it, and removes all but the downloaded programs in $CLUSTER_TOOLS
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
. "$here/settings.sh"

fail() { echo "cluster.sh: $*" >&2; exit 1; }

# Packages are unpacked and not installed, so that no system service starts and Docker's containerd stays as it is.
fetch_tools() {
  for program in containerd runc docker ip iptables openssl socat curl unshare; do
    command -v $program >/dev/null || fail "$program is not installed"
  done
  if [ ! -x "$CLUSTER_TOOLS/bin/kubelet" ]; then
    command -v micromamba >/dev/null || fail "micromamba is not installed, and Kubernetes comes from conda-forge"
    micromamba create -q -y -p "$CLUSTER_TOOLS" -c conda-forge kubernetes-{server,node,client}=1.34
  fi
  [ -d "$CLUSTER_TOOLS/debian" ] && return
  local debs
  debs=$(mktemp -d)
  chmod 777 "$debs"
  download() { (cd "$debs" && apt-get -qq download etcd-server containernetworking-plugins docker-registry busybox-static); }
  download || { apt-get -qq update && download; }
  for deb in "$debs"/*.deb; do dpkg-deb -x "$deb" "$debs/root"; done
  mv "$debs/root" "$CLUSTER_TOOLS/debian"
  rm -r "$debs"
}

# certificate NAME SUBJECT EXTENSION
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7 -CA ca.crt -CAkey ca.key \
    -keyout "$1.key" -out "$1.crt" -subj "$2" -addext basicConstraints=CA:FALSE -addext "$3" 2>>logs/openssl
}

make_credentials() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7 -keyout ca.key -out ca.crt \
    -subj /CN=proctor-test-cluster 2>>logs/openssl
  certificate server /CN=node "subjectAltName=IP:$NODE_IP,IP:$HOST_IP,IP:$NET.8.1"
  certificate admin /O=system:masters/CN=admin extendedKeyUsage=clientAuth
  openssl genrsa -out accounts.key 2048 2>>logs/openssl
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://$NODE_IP:6443", certificate-authority: $PWD/ca.crt}}]
users: [{name: admin, user: {client-certificate: $PWD/admin.crt, client-key: $PWD/admin.key}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
END
}

# Busybox holds each pod's namespaces open, and serves tests that need any small image.
push_busybox() {
  mkdir -p busybox/bin
  cp "$(find "$CLUSTER_TOOLS/debian" -name busybox -type f -perm -u+x)" busybox/bin/
  for program in sh sleep nc; do ln -s busybox busybox/bin/$program; done
  chmod -R a+rX busybox
  tar -C busybox -c . | docker import -c 'CMD ["/bin/sleep", "2147483647"]' - "$REGISTRY/busybox:test" >/dev/null
  docker push -q "$REGISTRY/busybox:test" >/dev/null
}

up() {
  [ ! -e "$CLUSTER_DIR" ] || fail "$CLUSTER_DIR exists: run cluster.sh down first"
  [ -z "$(ip route show root "$NET.0.0/16")" ] || fail "$NET.0.0/16 is in use: set CLUSTER_NET to two other numbers"
  fetch_tools
  mkdir -p "$CLUSTER_DIR/logs"
  chmod 700 "$CLUSTER_DIR"
  cd "$CLUSTER_DIR"
  touch is-test-cluster
  make_credentials
  setsid unshare --mount --pid --fork --kill-child --mount-proc "$here/node.sh" </dev/null >logs/node 2>&1 &
  echo $! >pid
  await "the registry" curl -fsS --noproxy '*' "http://$REGISTRY/v2/"
  push_busybox
  await "the API server" kubectl get --raw /readyz
  kubectl apply -f "$here/cluster.yaml" >/dev/null
  await "the node" kubectl wait --for=condition=Ready node/node --timeout=5s
  await "the controllers" kubectl -n sandbox-tests get serviceaccount default
  cat >env <<END
export PATH="\$PATH:$CLUSTER_TOOLS/bin" KUBECONFIG=$KUBECONFIG
export PROCTOR_TEST_ENGINE=kubernetes PROCTOR_REGISTRY=http://$REGISTRY/tasks PROCTOR_RUNTIME=no-network
export PROCTOR_KUBE_NAMESPACE=sandbox-tests PROCTOR_KUBE_PROBE_ADDRESS=$HOST_IP:0
END
  echo "The cluster is up. To use it: . $CLUSTER_DIR/env"
}

down() {
  [ -e "$CLUSTER_DIR" ] || return 0
  [ -e "$CLUSTER_DIR/is-test-cluster" ] || fail "$CLUSTER_DIR is not a test cluster's folder"
  cd "$CLUSTER_DIR"
  local pid
  pid=$(cat pid 2>/dev/null || true)
  # Every process, mount, interface and firewall rule ends with the namespaces' first process.
  if [ -n "$pid" ] && grep -qs node.sh "/proc/$pid/cmdline"; then
    kill -KILL $(cat "/proc/$pid/task/$pid/children")
    await "the node's end" sh -c "! ip address | grep -qF 'inet $HOST_IP/'"
  fi
  for container in $(ls var/lib/containerd/io.containerd.grpc.v1.cri/{containers,sandboxes} 2>/dev/null); do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"$container" 2>/dev/null || true
  done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null || true
  docker images --format '{{.Repository}}:{{.Tag}}' "$REGISTRY/*" | grep -v '<none>' | xargs -r docker rmi >/dev/null || true
  cd /
  rm -rf --one-file-system "$CLUSTER_DIR"
}

[ "$(id -u)" = 0 ] || fail "this needs root"
case ${1:-} in
  up | down) "$1" ;;
  *) fail "usage: cluster.sh up|down" ;;
esac
