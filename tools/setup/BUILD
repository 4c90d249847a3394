load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "guest.sh",
    "setup.sh",
])

py_test(
    name = "setup_test",
    size = "small",
    srcs = ["setup_test.py"],
    data = [
        "conda-packages.txt",
        "debian-packages.txt",
        "guest.sh",
        "guest-packages.txt",
        "lint-packages.txt",
        "setup.sh",
        "//tools:bazel",
    ],
)

lint_package()
