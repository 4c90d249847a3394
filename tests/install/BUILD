load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_test(
    name = "install_test",
    srcs = ["install_test.py"],
    data = [
        "//:install",
        "//sw/examples/write:write.cc",
    ],
    env = {"INSTALL": "$(rootpath //:install)"},
)

lint_package()
