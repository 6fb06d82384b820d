# shellcheck shell=bash
# The set-up that the other scripts share. Sourcing it moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package; do
    dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null | grep 'ok installed' >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  install_packages g++ cmake ninja-build ccache pkg-config patchelf xz-utils \
    libeigen3-dev libfmt-dev nlohmann-json3-dev libtbb-dev libxxhash-dev libcli11-dev \
    libjpeg-dev libpng-dev libtiff-dev libexif-dev libbz2-dev libceres-dev libhwy-dev \
    libmeshoptimizer-dev libtinygltf-dev \
    liblzf-dev libproj-dev libjs-three libnanoflann-dev \
    libopencv-core-dev libopencv-imgproc-dev libopencv-calib3d-dev catch2 librapidcheck-dev libvalijson-dev
}

# CMAKE_BUILD_PARALLEL_LEVEL, or else a job for each core that has 1.5 GiB of free memory.
job_count() {
  local cores by_memory
  cores=$(nproc)
  by_memory=$(awk '/^MemAvailable:/ { print int($2 / 1572864) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))}"
}

# Builds one target of the release preset. EPILOOM_CMAKE_FLAGS holds more flags for CMake.
build() {
  local flags
  read -ra flags <<<"${EPILOOM_CMAKE_FLAGS:-}"
  install_build_packages
  cmake --preset release "${flags[@]}"
  cmake --build --preset release --target "$1" --parallel "$(job_count)"
}
