#!/usr/bin/env bash
# The first process of the test cluster's namespaces. cluster.sh starts it in $CLUSTER_DIR.
set -euo pipefail
[ $$ = 1 ] || { echo "node.sh is started by cluster.sh" >&2; exit 1; }
here=$(dirname "$0")
. "$here/settings.sh"

if [ $# = 0 ]; then
  # The only process on the host's network: it gives the registry the same address there as on the node.
  socat "TCP-LISTEN:$REGISTRY_PORT,bind=127.0.0.1,reuseaddr,fork" "TCP:$NODE_IP:$REGISTRY_PORT" &
  exec unshare --net --uts "$0" $!
fi
on_host=$1
hostname node

# The node has no default route, so no pod reaches past the host.
ip link set lo up
ip link add host type veth peer name "proctor${NET//./-}" netns "$on_host"
ip address add "$NODE_IP/30" dev host
ip link set host up
nsenter --target "$on_host" --net sh -ec "ip address add $HOST_IP/30 dev \$0; ip link set \$0 up" "proctor${NET//./-}"
echo 1 >/proc/sys/net/ipv4/ip_forward
iptables -t nat -A POSTROUTING -o host -j MASQUERADE
iptables -t raw -A PREROUTING -s "$NET.2.0/24" -j DROP
[ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6

# Copies of Docker's mounts would keep its containers' file systems busy.
awk '$2 ~ "^/(var/lib|run)/" { print $2 }' /proc/mounts | sort -r | xargs -r -n 1 umount --lazy || true
mkdir -p var/lib var/log
mount --bind var/lib /var/lib
mount --bind var/log /var/log
mount -t tmpfs tmpfs /run

# The kubelet would change these for the whole machine, so it is shown the values that it wants.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# Idle pods hold their requests, so the node reports 64 processors. Limits are still enforced on the real ones.
mount -t tmpfs tmpfs /sys/devices/system
for cpu in {0..63}; do
  topology=/sys/devices/system/cpu/cpu$cpu/topology
  mkdir -p $topology ${topology%/*}/cache
  echo $cpu >$topology/core_id
  echo 0 >$topology/physical_package_id
done
echo 0-63 >/sys/devices/system/cpu/online
mount --make-rshared /

mkdir -p cni/{bin,runc,firewalled,no-network}
ln -s "$CLUSTER_TOOLS"/debian/usr/lib/cni/{loopback,ptp,host-local} cni/bin/
# network HANDLER PLUGIN SUBNET
network() {
  cat >"cni/$1/10.conflist" <<END
{"cniVersion": "0.4.0", "name": "$1", "plugins": [{"type": "$2",
  "ipam": {"type": "host-local", "subnet": "$3", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat <<END
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.$1]
runtime_type = "io.containerd.runc.v2"
cni_conf_dir = "$PWD/cni/$1"
END
}
# containerd insists on an address, so this plugin reports one and makes no interface.
cat >cni/bin/nothing <<END
#!/bin/sh
cat >/dev/null
echo '{"cniVersion": "0.4.0", "supportedVersions": ["0.4.0"], "interfaces": [{"name": "eth0", "sandbox": "none"}],
  "ips": [{"version": "4", "interface": 0, "address": "$NET.3.1/32"}]}'
END
chmod +x cni/bin/nothing

cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$REGISTRY/busybox:test"
restrict_oom_score_adj = true
cni = { bin_dir = "$PWD/cni/bin", conf_dir = "$PWD/cni/runc" }
$(network runc ptp "$NET.1.0/24")
$(network firewalled ptp "$NET.2.0/24")
$(network no-network nothing "$NET.3.0/24")
END

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $PWD/ca.crt}}
tlsCertFile: $PWD/server.crt
tlsPrivateKeyFile: $PWD/server.key
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/volume-plugins
resolvConf: ""
cgroupsPerQOS: false
# With no cgroup for a pod, the kubelet crashes when it takes a container for one that needs resizing.
featureGates: {InPlacePodVerticalScaling: false}
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
evictionHard: {nodefs.available: 100Mi}
imageGCHighThresholdPercent: 100
serializeImagePulls: false
registryPullQPS: 0
END

cat >registry.yaml <<END
version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: /var/lib/registry}, delete: {enabled: true}}
http: {addr: ":$REGISTRY_PORT"}
END

start() { "$@" >"logs/$1" 2>&1 & }
start docker-registry serve registry.yaml
start containerd --config containerd.toml
start etcd --data-dir /run/etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
  --service-cluster-ip-range "$NET.8.0/24" --authorization-mode RBAC --client-ca-file ca.crt \
  --tls-cert-file server.crt --tls-private-key-file server.key --kubelet-preferred-address-types InternalIP \
  --kubelet-client-certificate admin.crt --kubelet-client-key admin.key --service-account-issuer https://cluster.test \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
await "the API server" kubectl get --raw /readyz
start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --root-ca-file ca.crt \
  --service-account-private-key-file accounts.key --flex-volume-plugin-dir /var/lib/volume-plugins \
  --node-monitor-grace-period 10m
start kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
start kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip "$NODE_IP" --housekeeping-interval 60s
start kube-proxy --kubeconfig kubeconfig --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
  --conntrack-tcp-timeout-close-wait 0 --oom-score-adj 0
wait
