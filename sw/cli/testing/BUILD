load("@rules_python//python:defs.bzl", "py_library")
load("//tools/lint:defs.bzl", "lint_package")

py_library(
    name = "command",
    testonly = True,
    srcs = ["command.py"],
    data = ["//sw/cli:skerry"],
    visibility = [
        "//sw/cli:__subpackages__",
        "//sw/examples:__subpackages__",
        "//tests:__subpackages__",
    ],
)

lint_package()
