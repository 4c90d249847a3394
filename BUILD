load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    ".clang-format",
    ".clang-tidy",
    ".ruff.toml",
    "WORKSPACE",
])

alias(
    name = "skerry",
    actual = "//sw/cli:skerry",
)

lint_package()
