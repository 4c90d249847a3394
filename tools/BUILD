load("//tools/lint:defs.bzl", "lint_package")

exports_files(["bazel"])

lint_package()
