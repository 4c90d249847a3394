load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "devices",
    srcs = ["devices.cc"],
    hdrs = ["devices.h"],
    copts = ["-O0"],
    deps = [
        "//driver:internal",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:flags",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "@system//:fmt",
    ],
)

py_test(
    name = "devices_test",
    size = "small",
    timeout = "moderate",
    srcs = ["devices_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
