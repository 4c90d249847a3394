load("@rules_cc//cc:defs.bzl", "cc_library")
load("//sw/firmware:defs.bzl", "skerry_algorithm")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = [
    "//hw/cores:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "witness_header",
    hdrs = ["witness.h"],
    deps = ["//sw/firmware/congestion:header"],
)

skerry_algorithm(
    name = "witness",
    srcs = ["witness.c"],
    deps = [":witness_header"],
)

lint_package()
