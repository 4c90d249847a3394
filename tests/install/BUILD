load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_test(
    name = "install_test",
    srcs = ["install_test.py"],
    data = [
        "//:install",
        "//docs:congestion-programs.md",
        "//docs:firmware.md",
        "//sw/examples/write:write.cc",
    ],
    env = {"INSTALL": "$(rootpath //:install)"},
)

py_test(
    name = "package_test",
    srcs = ["package_test.py"],
    data = [
        "//:deb",
        "//:tarball",
        "//sw/examples/write:write.cc",
        "//tests/daemon:ring_of_writes.cc",
    ],
    env = {
        "DEB": "$(rootpath //:deb)",
        "TARBALL": "$(rootpath //:tarball)",
    },
    # The sandbox has only one user.
    tags = ["no-sandbox"],
    deps = ["//tests/daemon:jobs"],
)

lint_package()
