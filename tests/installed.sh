#!/bin/bash
# Records and reports with an installed Sonde, as scripts/package-check does in each of its systems.
# Those have only bash, coreutils, grep and that script's /programs.
# Usage: installed.sh SONDE [FEATURE]...  Each optional feature must work if it is named, and else
# be refused with a message: viewer, sqlite, otf2, pfm, capstone.
set -euo pipefail
sonde=$1 features=" ${*:2} "
cd "$(mktemp -d)"

fail() {
    printf 'FAILED: %s\n' "$*"
    cat out
    exit 1
}
run() {
    timeout 100 "$@" >out 2>&1 </dev/null || fail "$*"
}
has() {
    grep -qE -- "$1" out || fail "nothing matches '$1'"
}
# Usage: record NAME ARGUMENT...
record() {
    run "$sonde" record -O "$1.sonde" "${@:2}"
    has ' (100|99)\.[0-9]% complete stacks'
    printf '  %-22s %s\n' "$1" "$(grep -m 1 'complete stacks' out)"
}
report() {
    run "$sonde" report --format csv "$@"
}
# Usage: optional FEATURE SIGN-OF-WORK SIGN-OF-REFUSAL COMMAND...
optional() {
    if [[ $features == *" $1 "* ]]; then
        run "${@:4}"
        [ ! -f result ] || head -c 1M result >>out
        [ ! -d result ] || ls result >>out
        has "$2"
    else
        "${@:4}" >out 2>&1 || true
        has "$3"
    fi
    rm -rf result
}

: >out
[ "$UID" != 0 ] || fail "this is for an ordinary user"
run "$sonde" doctor
has '^ok +decoder'

record heat /programs/heat
report tree heat.sonde
has 'loop,add_source,.*heat\.c'
report lines heat.sonde
has 'heat\.c'
report asm --function simulate heat.sonde
has 'call .*<add_source>'

for sampler in sigtrap perf timer external; do
    record "threads-$sampler" --sampler "$sampler" /programs/short_threads 2 100000
    report threads "threads-$sampler.sonde"
    [ "$(grep -c short_threads out)" = 5 ] || fail "it has five threads"
done
run "$sonde" record -O locks.sonde --locks /programs/one_mutex
report locks locks.sonde
has 'pthread_mutex_lock'

for mode in spawns_no_program sets_a_timer probes_for_functions; do
    run /programs/libc_forms "$mode"
    record "$mode" --locks /programs/libc_forms "$mode"
done
record timer_thread /programs/threads timer_thread
run "$sonde" record -O raises.sonde -F 5000 /programs/own_malloc allocates

# The program gets none of Sonde's libraries but the agent and its decoder.
run "$sonde" record -q -O maps.sonde cat /proc/self/maps /proc/self/environ
has 'libsonde-agent'
! grep -aE '/runtime/|LD_LIBRARY_PATH' out || fail "the bundled libraries reach the program"

# With or without Sonde, PMIx can choose an impossible address for its shared memory.
export PMIX_MCA_gds=hash
export OMPI_MCA_btl=self,sm OMPI_MCA_pml=ob1 PRTE_MCA_plm_ssh_agent=false UCX_TLS=self,sm \
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_if_include=lo \
    PRTE_MCA_hwloc_default_binding_policy=none HYDRA_IFACE=lo OMP_WAIT_POLICY=passive
for mpi in openmpi mpich; do
    mpirun=$(realpath "/programs/$mpi")/bin/mpirun
    record "$mpi" --trace "$mpirun" -np 2 "/programs/hybrid-$mpi"
    report mpi "$mpi.sonde"
    has 'MPI_Sendrecv.*,40,'
    report omp "$mpi.sonde"
    has 'mpi_hybrid\.c.*,40,'
    report waits "$mpi.sonde"
    has '^late_sender,MPI_Sendrecv'
    run "$mpirun" -np 2 "$sonde" analyze "$mpi.sonde"
done

optional viewer 'addEventListener' 'without its viewer' "$sonde" view --html result heat.sonde
optional sqlite 'SQLite format 3' 'libsqlite3' "$sonde" export --format sqlite -o result heat.sonde
optional otf2 '\.otf2' 'without OTF2|install OTF2' "$sonde" export --format otf2 -o result mpich.sonde
optional pfm 'config=0x76' 'libpfm4' env LIBPFM_FORCE_PMU=amd64_fam10h_barcelona \
    "$sonde" events --format csv CPU_CLK_UNHALTED
optional capstone 'fadd' 'libcapstone' "$sonde" inspect asm --function add /programs/aarch64.o
