load("//tools/lint:defs.bzl", "lint_package")

lint_package()
