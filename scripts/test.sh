#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test.
# Arguments go to Catch2: `scripts/test.sh '[engine]'` runs the tests with that tag.

source "$(dirname "$0")/setup.sh"
install_packages chromium colmap  # One opens the HTML pages; the other reads what we write.
build all
build/release/bin/epiloom_tests "$@"
(($# > 0)) || scripts/test_plugins.sh
