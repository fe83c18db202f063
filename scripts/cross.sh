# shellcheck shell=bash disable=SC2034
# What the scripts for other processors share. They name each as Debian does.

processors=(arm64 i386 armhf mipsel mips64el ppc64el)
work=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")/build-cross

# Sets its name, its tree, its compiler's triple, its directory of libraries and QEMU's name for it.
choose_processor() {
    name=$1 tree=$work/$1
    case $name in
    arm64) triple=aarch64-linux-gnu emulator=aarch64 ;;
    i386) triple=i686-linux-gnu emulator=i386 ;;
    armhf) triple=arm-linux-gnueabihf emulator=arm ;;
    mipsel) triple=mipsel-linux-gnu emulator=mipsel ;;
    mips64el) triple=mips64el-linux-gnuabi64 emulator=mips64el ;;
    ppc64el) triple=powerpc64le-linux-gnu emulator=ppc64le ;;
    *)
        echo "$0: unknown processor '$name'; choose from ${processors[*]}" >&2
        exit 2
        ;;
    esac
    libraries=${triple/i686/i386}
}

# Runs a command of apt for an architecture, with lists of its own, so that it needs no privilege.
apt_for() {
    local state=$work/apt/$1
    local options=("-oDir::State::lists=$state/lists" "-oDir::Cache=$state" -oDir::State::status=/dev/null
        "-oAPT::Architecture=$1" "-oAPT::Architectures=$1" "-oAPT::Sandbox::User=$(id -un)"
        -oAcquire::Languages=none -oDebug::NoLocking=1)
    if [ ! -e "$state/updated" ]; then
        mkdir -p "$state/lists/partial"
        apt-get -qq "${options[@]}" update >&2
        touch "$state/updated"
    fi
    "$2" "${options[@]}" "${@:3}"
}

# Usage: unpack ARCHITECTURE DIRECTORY PACKAGE...
unpack() {
    local directory=$2 link
    [ "$(cat "$directory/.packages" 2>/dev/null)" != "$*" ] || return 0
    mkdir -p "$directory"
    (cd "$directory" && apt_for "$1" apt-get -qq download "${@:3}")
    for package in "$directory"/*.deb; do
        dpkg-deb --extract "$package" "$directory"
        rm "$package"
    done
    # Absolute links would leave the directory, unless it is laid over the system's.
    find "$directory" -lname '/*' -name '*.so' | while read -r link; do
        ln -sfnr "$directory$(readlink "$link")" "$link"
    done
    echo "$*" >"$directory/.packages"
}
