load("//tools/lint:defs.bzl", "lint_package")

exports_files(["export.py"])

lint_package()
