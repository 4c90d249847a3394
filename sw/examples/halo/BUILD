load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

# `skerry demo onesided` runs it too.
cc_library(
    name = "tile",
    srcs = ["tile.cc"],
    hdrs = ["tile.h"],
    visibility = ["//sw/cli:__subpackages__"],
    deps = ["//sw/onesided"],
)

cc_binary(
    name = "halo",
    srcs = ["halo.cc"],
    deps = [
        ":tile",
        "//driver",
        "//sw/onesided",
    ],
)

py_test(
    name = "halo_test",
    size = "small",
    timeout = "moderate",
    srcs = ["halo_test.py"],
    data = [":halo"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
