#!/bin/sh
# Runs a command on the host alpha, whose launchers reach the host beta as they would by ssh: a
# server there gives their words to a shell, with none of their environment. Both are namespaces
# that no other network is connected to. Beta has a boot and PIDs of its own, and a clock that is
# two hours ahead. Needs root.
set -eu

connect() {
    ip netns add beta
    ip link add near type veth peer far netns beta
    ip address add 192.0.2.1/24 dev near
    ip -n beta address add 192.0.2.2/24 dev far
    for link in lo near; do ip link set $link up; done
    for link in lo far; do ip -n beta link set $link up; done
    until ip link show near | grep -q 'state UP' && ip -n beta link show far | grep -q 'state UP'; do
        sleep 0.05
    done
    printf '127.0.0.1 localhost\n192.0.2.1 alpha\n192.0.2.2 beta\n' >/run/hosts
    mount --bind /run/hosts /etc/hosts
}

case $1 in
on-alpha)
    shift
    hostname alpha
    mount -t tmpfs none /run
    mount -t sysfs none /sys # which lists the network devices
    connect
    mkfifo /run/request /run/status
    cp "$0" /run/hosts.sh
    printf '#!/bin/sh\nexec /run/hosts.sh to-beta "$@"\n' >/run/remote
    chmod +x /run/remote
    env -i PATH="$PATH" HOME="$HOME" nsenter --net=/run/netns/beta \
        unshare --uts --mount --pid --mount-proc --time --monotonic 7200 --fork "$0" on-beta &
    unset OMPI_MCA_oob_tcp_if_include HYDRA_IFACE
    export OMPI_MCA_btl=self,tcp OMPI_MCA_plm_rsh_agent=/run/remote UCX_TLS=self,tcp \
        HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC=/run/remote
    "$@"
    ;;
to-beta)
    shift
    while [ "${1#-}" != "$1" ]; do shift; done
    shift
    printf '%s\n' "$*" >/run/request
    read -r status </run/status
    exit "$status"
    ;;
on-beta)
    hostname beta
    echo 00000000-0000-4000-8000-000000000002 >/run/boot
    mount --bind /run/boot /proc/sys/kernel/random/boot_id
    mount -t sysfs none /sys
    while read -r words </run/request; do
        status=0
        sh -c "$words" || status=$?
        echo $status >/run/status
    done
    ;;
*)
    exec unshare --net --uts --mount --pid --mount-proc --fork --kill-child "$0" on-alpha "$@"
    ;;
esac
