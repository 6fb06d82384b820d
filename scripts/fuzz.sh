#!/usr/bin/env bash
# scripts/fuzz.sh [PARSER...]
# Fuzzes the named parsers, or else all, for FUZZ_SECONDS each (default 600), under ASan and UBSan.
# Corpora, logs and the inputs that fail stay in build/fuzz/.

source "$(dirname "$0")/setup.sh"
install_build_packages
install_packages clang libclang-rt-dev
cmake --preset fuzz
cmake --build build/fuzz --target epiloom_fuzz --parallel "$(job_count)"
cd build/fuzz
(($# > 0)) || set -- $(bin/epiloom_fuzz)

fuzz() {
  bin/epiloom_fuzz "corpus/$1" -max_total_time="${FUZZ_SECONDS:-600}" -timeout=20 \
    -malloc_limit_mb=256 -artifact_prefix="$1-" 2>"$1.log" && echo "$1: clean" ||
    ! echo "$1: failed; see build/fuzz/$1.log"
}
export -f fuzz
printf '%s\n' "$@" | xargs --max-args=1 --max-procs="$(job_count)" bash -c 'fuzz "$1"' bash
