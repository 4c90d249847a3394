load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    ".clang-format",
    ".clang-tidy",
    ".ruff.toml",
    "WORKSPACE",
])

lint_package()
