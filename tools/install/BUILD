load("//tools/lint:defs.bzl", "lint_package")

exports_files(["install.py"])

lint_package()
