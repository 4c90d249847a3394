load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "selftest",
    srcs = ["selftest.cc"],
    hdrs = ["selftest.h"],
    copts = ["-O0"],
    deps = [
        ":steps",
        "//driver:internal",
        "//sw/cli/base:errors",
        "//sw/cli/base:flags",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "@system//:fmt",
    ],
)

cc_library(
    name = "steps",
    srcs = ["steps.cc"],
    hdrs = ["steps.h"],
    copts = ["-O0"],
    deps = [
        "//driver:internal",
        "//hw/abi",
        "//sw/cli/base:signals",
        "@system//:fmt",
    ],
)

cc_test(
    name = "steps_test",
    size = "small",
    timeout = "moderate",
    srcs = ["steps_test.cc"],
    deps = [
        ":steps",
        "//hw/abi",
        "//sim:fabric",
        "//tests/support:main",
        "//tests/support:must",
    ],
)

py_test(
    name = "selftest_test",
    size = "medium",
    srcs = ["selftest_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
