#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test.
# Arguments go to Catch2: `scripts/test.sh '[engine]'` runs the tests with that tag.

source "$(dirname "$0")/setup.sh"
install_packages chromium  # Opens the HTML pages.
build all
build/release/bin/epiloom_tests "$@"
(($# > 0)) || scripts/test_plugins.sh
