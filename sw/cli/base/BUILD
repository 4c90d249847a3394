load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "errors",
    hdrs = ["errors.h"],
    deps = ["//driver:result"],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        ":output",
        "@system//:json",
    ],
)

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = ["@system//:fmt"],
)

cc_library(
    name = "paths",
    srcs = ["paths.cc"],
    hdrs = ["paths.h"],
    deps = [
        ":errors",
        "//driver:result",
    ],
)

cc_library(
    name = "signals",
    srcs = ["signals.cc"],
    hdrs = ["signals.h"],
    deps = [
        ":errors",
        "//driver:result",
    ],
)

cc_library(
    name = "testbed",
    srcs = ["testbed.cc"],
    hdrs = ["testbed.h"],
    deps = [
        ":errors",
        ":output",
        ":signals",
        "//driver",
        "//sim:fabric",
    ],
)

lint_package()
