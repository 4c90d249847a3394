load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "install.py",
    "pack.py",
])

py_test(
    name = "pack_test",
    size = "small",
    srcs = ["pack_test.py"],
    data = ["pack.py"],
)

lint_package()
