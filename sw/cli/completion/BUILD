load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

exports_files(
    [
        "_skerry",
        "skerry.fish",
        "skerry.sh",
    ],
    visibility = ["//:__pkg__"],
)

cc_library(
    name = "completion",
    srcs = ["completion.cc"],
    hdrs = ["completion.h"],
    copts = ["-O0"],
)

py_test(
    name = "completion_test",
    size = "small",
    timeout = "moderate",
    srcs = ["completion_test.py"],
    data = ["skerry.sh"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
