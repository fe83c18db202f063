# shellcheck shell=bash disable=SC2034
# Gathers a compiler for glibc 2.28, and libraries that need no more, in build-packages/.

packages=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")/build-packages
conda=$packages/conda debian=$packages/debian otf2=$packages/otf2 bundle=$packages/bundle
old_cc=$conda/bin/x86_64-conda-linux-gnu-gcc
runtime=$bundle/lib/sonde/runtime notices=$bundle/share/doc/sonde/bundled

# Usage: conda_environment DIRECTORY PACKAGE...
conda_environment() {
    [ "$(cat "$1/.packages" 2>/dev/null)" != "${*:2}" ] || return 0
    command -v micromamba >/dev/null ||
        { echo "$0: this needs conda-forge's packages; install micromamba" >&2; exit 1; }
    rm -rf "$1"
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create -q -y -p "$1" --override-channels -c conda-forge \
        "${@:2}" >&2
    echo "${*:2}" >"$1/.packages"
}

# Debian's build needs glibc 2.33, and conda-forge has none.
build_otf2() {
    [ ! -e "$otf2/lib/libotf2.so" ] || return 0
    echo "Building OTF2" >&2
    rm -rf "$otf2"
    mkdir -p "$otf2"/{lists/partial,source,lib,include}
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' \
        'Origin: Debian' 'Codename: bookworm' | sort -u >"$otf2/sources.list"
    local apt=(apt-get -qq "-oDir::Etc::SourceList=$otf2/sources.list" "-oDir::Cache=$otf2"
        -oDir::Etc::SourceParts=/dev/null "-oDir::State::lists=$otf2/lists"
        "-oAPT::Sandbox::User=$(id -un)")
    (
        cd "$otf2" && "${apt[@]}" update && "${apt[@]}" source --download-only otf2 &&
            tar -xf otf2_*.orig.tar.* -C source --strip-components=1 && cd source &&
            ./configure --enable-shared --disable-static --without-sionlib PYTHON=: CC="$old_cc" \
                CFLAGS="-O2 -ffile-prefix-map=$PWD=." &&
            make -C build-backend -j "$(nproc)" libotf2.la &&
            cp -r include/otf2 ../include && cp -P build-backend/.libs/libotf2.so* ../lib
    ) >"$otf2/log" 2>&1 || { echo "$0: cannot build OTF2; see $otf2/log" >&2; exit 1; }
}

# Usage: carry FILE [NAME]
carry() {
    local copy=$runtime/${2:-$(basename "$1")}
    install -m 644 "$1" "$copy"
    # shellcheck disable=SC2016
    patchelf --force-rpath --set-rpath '$ORIGIN' "$copy"
}

# Usage: note NAME VERSION ORIGIN LICENCE-FILE...
note() {
    printf '%-14s %-16s %s\n' "$1" "$2" "$3" >>"$notices/CONTENTS"
    [ $# = 3 ] || cat "${@:4}" >"$notices/LICENSE.$1"
}

# Usage: carry_from_conda PACKAGE LIBRARY...
carry_from_conda() {
    local record=("$conda/conda-meta/$1"-[0-9]*.json) name texts=()
    for name in "${@:2}"; do
        carry "$conda/lib/$name"
    done
    local licences
    licences=$(jq -r .extracted_package_dir "${record[0]}")/info/licenses
    # SQLite is in the public domain. The LGPL is a supplement to the GPL.
    [ "$1" = libsqlite ] || mapfile -t texts < <(find "$licences" -type f | sort)
    [ "$1" != elfutils ] || texts+=(/usr/share/common-licenses/GPL-3)
    [ "$1" = libsqlite ] || [ ${#texts[@]} -gt 0 ] ||
        { echo "$0: $licences is gone; remove $conda to fetch it again" >&2; exit 1; }
    note "$1" "$(jq -r .version "${record[0]}")" \
        "conda-forge, build $(jq -r '.build + "; " + .license' "${record[0]}")" "${texts[@]}"
}

# Usage: note_from_debian NAME PACKAGE
note_from_debian() {
    note "$1" "$(apt_for amd64 apt-cache show --no-all-versions "$2" | sed -n 's/^Version: //p')" \
        "Debian's $2" "$debian/usr/share/doc/$2/copyright" "${@:3}"
}

# Makes $bundle, the files that the tarball has beyond Sonde's own. It needs scripts/cross.sh.
gather_libraries() {
    conda_environment "$conda" gcc_impl_linux-64=12 sysroot_linux-64=2.28 elfutils zlib zstd \
        liblzma-devel xxhash libdeflate libsqlite libedit lz4-c
    # That compiler would put its own directory into the search path of all that it links.
    sed -i "s|-rpath $conda/lib||" "$conda"/lib/gcc/*/*/specs
    rm -f "$conda/include/iconv.h" # it would hide glibc's
    # With newer headers of the kernel, reports know the names of newer system calls.
    unpack amd64 "$debian" linux-libc-dev libzydis4.0 libzydis-dev libzycore-dev libiberty-dev \
        libpfm4 libpfm4-dev libcapstone4 libcapstone-dev
    build_otf2

    rm -rf "$bundle"
    mkdir -p "$runtime" "$notices"
    echo "Sonde carries these. The source of each is with the package that is named." \
        >"$notices/CONTENTS"
    carry_from_conda elfutils libdw.so.1 libelf.so.1
    carry_from_conda bzip2 libbz2.so.1.0
    carry_from_conda libdeflate libdeflate.so.0
    carry_from_conda liblzma liblzma.so.5
    carry_from_conda libsqlite libsqlite3.so.0
    carry_from_conda libzlib libz.so.1
    carry_from_conda lz4-c liblz4.so.1
    carry_from_conda zstd libzstd.so.1
    carry_from_conda xxhash # compiled in

    # It takes the system's libtinfo, which alone knows where the system describes its terminals.
    carry_from_conda libedit libedit.so.0
    mv "$runtime/libedit.so.0" "$runtime/libedit.so.2"
    patchelf --remove-needed libncurses.so.6 "$runtime/libedit.so.2"

    local libraries=$debian/usr/lib/x86_64-linux-gnu
    carry "$libraries/libpfm.so.4"
    note_from_debian libpfm libpfm4
    carry "$libraries/libcapstone.so.4"
    note_from_debian capstone libcapstone4
    ln -s ../libsonde-zydis.so "$runtime/libZydis.so.4.0"
    note_from_debian zydis libzydis4.0
    note_from_debian libiberty libiberty-dev /usr/share/common-licenses/{LGPL-2.1,GPL-2}
    carry "$otf2"/lib/libotf2.so.10
    note otf2 "$(sed -n 's/^Version: //p;T;q' "$otf2"/otf2_*.dsc)" "Debian's source package otf2" \
        "$otf2/source/COPYING"
}

# Fails if a file under a directory needs a later glibc, or looks for libraries outside the tree.
check_portable() {
    local file headers wrong
    while read -r file; do
        headers=$(objdump -p "$file" 2>/dev/null) || continue
        wrong=$(sed -n '/^Version References/,$p' <<<"$headers" |
            grep -oE 'GLIBC_(2\.(29|[3-9][0-9])|ABI_\w+)' | sort -u | xargs) || true
        [ -z "$wrong" ] || { echo "$0: $file needs $wrong; build this on Debian 12" >&2; exit 1; }
        ! grep -E '^ +(RPATH|RUNPATH) +(.*:)?[^$ ]' <<<"$headers" >&2 ||
            { echo "$0: $file has that search path; remove $packages and try again" >&2; exit 1; }
    done < <(find "$1" -type f)
}
