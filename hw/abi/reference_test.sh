#!/usr/bin/env bash
# The reference page is committed, so that it can be read without a build.
set -euo pipefail

if ! diff -u "$2" "$1"; then
  echo "docs/registers.md is out of date. Run:"
  echo "  tools/bazel build //hw/abi:abi.md && install -m 644 bazel-bin/hw/abi/abi.md docs/registers.md"
  exit 1
fi
