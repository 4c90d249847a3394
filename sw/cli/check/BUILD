load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "check",
    srcs = ["check.cc"],
    hdrs = ["check.h"],
    deps = [
        ":receiver",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
        "//sw/cli/capture:headers",
        "//sw/cli/capture:reader",
    ],
)

cc_library(
    name = "receiver",
    srcs = ["receiver.cc"],
    hdrs = ["receiver.h"],
    deps = [
        "//sw/cli/base:errors",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
    ],
)

lint_package()
