load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "address_flags",
    srcs = ["address_flags.cc"],
    hdrs = ["address_flags.h"],
    deps = [
        ":errors",
        ":flags",
        "//driver:internal",
    ],
)

cc_library(
    name = "errors",
    hdrs = ["errors.h"],
    deps = ["//driver:result"],
)

cc_library(
    name = "fabric_flags",
    srcs = ["fabric_flags.cc"],
    hdrs = ["fabric_flags.h"],
    deps = [
        ":errors",
        ":flags",
        ":wave_flags",
        "//driver:address",
        "//driver:internal",
        "//driver:result",
        "//sim:fabric_file",
        "//sim:options",
        "//sim/setup:flaws",
        "@system//:fmt",
    ],
)

cc_library(
    name = "fabric_run",
    srcs = ["fabric_run.cc"],
    hdrs = ["fabric_run.h"],
    deps = [
        ":errors",
        ":fabric_flags",
        ":output",
        ":paths",
        ":stats",
        ":wave_flags",
        "//driver",
        "//sim:fabric",
        "//sim/timeline",
        "//sim/wave:save_file",
    ],
)

cc_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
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
    name = "stats",
    srcs = ["stats.cc"],
    hdrs = ["stats.h"],
    # Optimising the JSON library takes long and gains nothing.
    copts = ["-O0"],
    deps = [
        ":errors",
        "//driver",
        "//sim:identity",
        "//sim:options",
        "//sim:statistics",
        "@system//:json",
    ],
)

cc_library(
    name = "testbed",
    srcs = ["testbed.cc"],
    hdrs = ["testbed.h"],
    deps = [
        ":errors",
        ":fabric_flags",
        ":fabric_run",
        ":output",
        ":signals",
        "//driver",
        "//sim:fabric",
    ],
)

cc_library(
    name = "wave_flags",
    srcs = ["wave_flags.cc"],
    hdrs = ["wave_flags.h"],
    copts = ["-O0"],  # It runs once.
    deps = [
        ":errors",
        ":flags",
        ":output",
        "//driver:result",
        "//sim:options",
        "//sim:statistics",
        "@system//:fmt",
    ],
)

py_test(
    name = "fabric_flags_test",
    size = "small",
    timeout = "moderate",
    srcs = ["fabric_flags_test.py"],
    data = [
        "//sim/example:cluster.toml",
        "//sim/example:dumbbell.toml",
    ],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
