#!/bin/sh
# Runs a command on the host alpha, whose launchers reach the host beta in place of ssh. Both are
# namespaces that no other network is connected to. Beta has a boot of its own, a clock that is
# AHEAD seconds ahead, and the same PIDs as alpha. Needs root.
set -eu
AHEAD=7200

case $1 in
on-alpha)
    shift
    mount -t tmpfs none /run
    mount -t sysfs none /sys # which lists the network devices
    hostname alpha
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
    echo 00000000-0000-4000-8000-000000000002 >/run/boot
    printf '#!/bin/sh\nexec "%s" to-beta "$@"\n' "$0" >/run/remote
    chmod +x /run/remote
    unset OMPI_MCA_oob_tcp_if_include HYDRA_IFACE
    export OMPI_MCA_btl=self,tcp OMPI_MCA_plm_rsh_agent=/run/remote UCX_TLS=self,tcp \
        HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC=/run/remote
    "$@"
    ;;
to-beta) # like ssh, it passes on no environment, and gives the words to a shell
    shift
    while [ "${1#-}" != "$1" ]; do shift; done
    shift
    exec env -i PATH="$PATH" HOME="$HOME" nsenter --net=/run/netns/beta \
        unshare --uts --mount --pid --mount-proc --time --monotonic $AHEAD --fork "$0" on-beta "$*"
    ;;
on-beta)
    hostname beta
    mount --bind /run/boot /proc/sys/kernel/random/boot_id
    mount -t sysfs none /sys
    sh -c "$2"
    ;;
*)
    exec unshare --net --uts --mount --pid --mount-proc --fork --kill-child "$0" on-alpha "$@"
    ;;
esac
