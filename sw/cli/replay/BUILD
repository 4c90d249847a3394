load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    copts = ["-O0"],  # It only prints.
    deps = [
        "//driver:result",
        "//sim:fabric",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/cli/base:wave_flags",
    ],
)

lint_package()
