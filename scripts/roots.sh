# shellcheck shell=bash
# What the checks in a system of their own share. They need root, and leave the host as it was.

roots=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")/build-roots

if [ "$(id -u)" != 0 ]; then
    echo "$0: making a system with debootstrap needs root; run it with sudo" >&2
    exit 2
fi

# Makes $root a new, bare Debian 12 with an ordinary user, from $SONDE_MIRROR if that is set.
new_root() {
    local base=$roots/bookworm
    root=$roots/$1
    if [ ! -d "$base" ]; then
        echo "Running debootstrap" >&2
        rm -rf "$base.partial"
        mkdir -p "$roots"
        unshare --mount debootstrap --variant=minbase bookworm "$base.partial" \
            ${SONDE_MIRROR:+"$SONDE_MIRROR"} >"$base.log" 2>&1 ||
            { echo "$0: debootstrap failed; see $base.log" >&2; exit 1; }
        mv "$base.partial" "$base"
    fi
    rm -rf --one-file-system "$root"
    cp -a "$base" "$root"
    useradd --root "$root" --create-home user
    # It reaches the package sources as the host does.
    cp -L /etc/resolv.conf /etc/hosts "$root/etc"
    cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throwaway"
}

# Runs a command in $root. Its mounts and its processes end with it.
# Usage: inside [--offline] COMMAND...
inside() {
    local namespaces=(--mount --pid --fork --kill-child) loopback=:
    if [ "$1" = --offline ]; then
        namespaces+=(--net) loopback="ip link set lo up"
        shift
    fi
    # After a chroot, unlike pivot_root, the kernel would refuse the tests' user namespaces.
    # The last shell stays, since process 1 must reap orphans.
    # shellcheck disable=SC2016
    unshare "${namespaces[@]}" bash -ec "$loopback"'
        mount --bind "$0" "$0"
        cd "$0"
        mount -t proc proc proc
        mount --rbind /sys sys
        mount --rbind /dev dev
        mount -t tmpfs tmpfs dev/shm
        pivot_root . mnt
        hash -r
        umount --lazy /mnt
        cd /
        env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin \
            NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt "$@"
        exit' "$root" "$@" </dev/null
}

add_packages() {
    inside sh -c 'apt-get -qq update && DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "$@"' sh "$@" >"$root.log" 2>&1 ||
        { echo "$0: cannot install $*; see $root.log" >&2; exit 1; }
}
