#!/usr/bin/env bash
# Installs what is missing, builds, and reconstructs the built-in scene.
# Arguments go to `epiloom demo`.

caller_folder=$PWD
source "$(dirname "$0")/setup.sh"
build epiloom_cli
exec env --chdir="$caller_folder" "$PWD/build/release/bin/epiloom" demo "$@"
