load("//tools/lint:defs.bzl", "lint_package")

exports_files(["verilate.py"])

lint_package()
