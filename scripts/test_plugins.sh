#!/usr/bin/env bash
# Does what a plugin's author would: installs the built release preset, moves it, and outside the
# tree makes, builds and checks a plugin for each interface. Then it runs some in pipelines.

source "$(dirname "$0")/setup.sh"
release=$PWD/build/release
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cmake --install "$release" --prefix installed >/dev/null
mv installed moved
export PATH=$scratch/moved/bin:$PATH EPILOOM_PLUGIN_PATH=

# build_and_check PROJECT FOLDER [CMAKE_FLAG...]
build_and_check() {
  cmake -S "$1" -B "$1/$2" -G Ninja "${@:3}" >/dev/null &&
    cmake --build "$1/$2" --parallel 1 &&
    ctest --test-dir "$1/$2" --no-tests=error --verbose | grep -E '^1: ( |my_|rules)|tests passed'
}
export -f build_and_check
export CXXFLAGS='-Wall -Wextra -Wno-missing-field-initializers -Wno-restrict -Werror'

builds=('my_stereo default' 'my_stage default') # With nvcc: one with a .cu file, and one without.
for template in moved/share/epiloom/templates/*/; do
  interface=$(basename "$template")
  epiloom new-plugin "my_$interface" --interface "$interface" >/dev/null
  builds+=("my_$interface build -DEPILOOM_CUDA=OFF")
done
printf '%s\n' "${builds[@]}" |
  xargs --max-lines=1 --max-procs="$(job_count)" bash -o pipefail -c 'build_and_check "$@"' bash

for project in my_*; do cmake --install "$project/build" --prefix moved >/dev/null; done
ctest --test-dir my_stereo/build --quiet # The installed copy does not get in its way.
epiloom bench my_stereo/bench.json --output timings --set pairs.width=240 --set pairs.height=160
# An alternative that fails has no times.
[[ $(grep -c '"seconds_by_repeat"' timings/bench.json) == 2 ]]

for project in my_registration my_tracker my_linear_system; do
  epiloom bench "$project/bench.json" --output "$project/timings" --warmups 0 --repeats 1
  if grep '"error"' "$project/timings/bench.json"; then exit 1; fi
done

epiloom demo --output scene --set scene.views=4 --set scene.width=160 --set scene.height=120
for project in my_mvs my_fusion my_stage my_bundle; do
  epiloom run "$project/pipeline.json" --input scene --output "$project/result"
done
echo "plugins: all passed"
