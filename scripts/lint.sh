#!/usr/bin/env bash
# scripts/lint.sh [FILE...]
# Installs what is missing, and lints the named files, or else all that git does not ignore.

files=()
for file; do files+=("$(realpath --canonicalize-existing "$file")") || exit 2; done
source "$(dirname "$0")/setup.sh"
install_build_packages
install_packages git clang-format clang-tidy

# Prints the files whose names match the pattern.
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }
# Runs the command on the lines of stdin, if there are any.
on_each() { xargs --no-run-if-empty --delimiter='\n' "$@"; }

# clang-tidy spends most of its time in the libraries' headers, so a whole run gives it the
# sources of each target as one unit; the tests, which take longest, first.
if (($# == 0)); then
  mapfile -t files < <(git ls-files --cached --others --exclude-standard)
  cmake --preset lint -DCMAKE_UNITY_BUILD=ON >/dev/null
  units=$(sed -nE 's/^ *"file": "(.*)",?$/\1/p' build/lint/compile_commands.json | tac)
else
  cmake --preset lint -DCMAKE_UNITY_BUILD=OFF >/dev/null
  units=$(matching '\.(cpp|hpp)$')
fi

status=0
matching '\.(cpp|hpp|cu|cuh)$' | on_each clang-format --dry-run --Werror || status=1
printf '%s' "$units" | on_each --max-args=1 --max-procs="$(job_count)" \
  clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics || status=1

if [[ -n $(matching '\.pyi?$') ]]; then
  install_packages python3-venv
  python3 -m venv build/linters
  build/linters/bin/pip install --quiet 'ruff==0.17.*' 'mypy==2.5.*'
  matching '\.pyi?$' | on_each build/linters/bin/ruff check --no-cache || status=1
  matching '\.pyi?$' | on_each build/linters/bin/ruff format --no-cache --check || status=1
  matching '\.pyi?$' | on_each build/linters/bin/mypy --cache-dir build/mypy || status=1
fi

((status == 0)) && echo "lint: clean" || echo "lint: see the findings above"
exit "$status"
