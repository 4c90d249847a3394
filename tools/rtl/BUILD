load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "bench_header.py",
    "verilate.py",
])

lint_package()
