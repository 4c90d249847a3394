#!/usr/bin/env bash
# Runs a test that was built with ThreadSanitizer. The first data race ends it.
export TSAN_OPTIONS="halt_on_error=1 suppressions=$PWD/tools/tsan/suppressions.txt ${TSAN_OPTIONS:-}"
# Some kernels spread a process over more addresses than the sanitizer allows for. Some containers
# forbid the remedy.
setarch -R true 2>/dev/null && exec setarch -R "$@"
exec "$@"
