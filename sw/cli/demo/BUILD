load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "demo",
    srcs = ["demo.cc"],
    hdrs = ["demo.h"],
    deps = [
        "//driver",
        "//sim:options",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
    ],
)

lint_package()
