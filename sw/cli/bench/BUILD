load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "bench",
    srcs = ["bench.cc"],
    hdrs = ["bench.h"],
    deps = [
        ":figures",
        ":on_device",
        ":options",
        ":report",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
        "//sw/cli/hosts",
        "//sw/cli/traffic:output_file",
    ],
)

cc_library(
    name = "options",
    hdrs = ["options.h"],
    deps = ["//sw/cli/hosts"],
)

cc_library(
    name = "figures",
    srcs = ["figures.cc"],
    hdrs = ["figures.h"],
    copts = ["-O0"],  # As for all that runs once: optimising takes long and gains nothing.
    deps = [
        ":limits",
        ":measure",
        ":onesided",
        ":ping_pong",
        ":raw",
        ":round_trip",
        ":size_curves",
        ":stream",
        "//driver:result",
        "//sim:options",
        "//sw/cli/base:testbed",
        "//sw/cli/hosts",
        "@system//:fmt",
    ],
)

cc_library(
    name = "limits",
    srcs = ["limits.cc"],
    hdrs = ["limits.h"],
    copts = ["-O0"],
    deps = [
        ":measure",
        "//hw/abi",
        "//sim:options",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "size_curves",
    srcs = ["size_curves.cc"],
    hdrs = ["size_curves.h"],
    copts = ["-O0"],
    deps = [
        "//sw/cli/report:chart",
        "//sw/cli/report:markup",
        "@system//:fmt",
    ],
)

cc_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    deps = [
        ":figures",
        "//driver",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
    ],
)

cc_library(
    name = "on_device",
    srcs = ["on_device.cc"],
    hdrs = ["on_device.h"],
    deps = [
        ":figures",
        ":options",
        ":report",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "//sw/cli/hosts",
    ],
)

cc_library(
    name = "stream",
    srcs = ["stream.cc"],
    hdrs = ["stream.h"],
    deps = [
        ":measure",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/hosts",
    ],
)

cc_library(
    name = "ping_pong",
    srcs = ["ping_pong.cc"],
    hdrs = ["ping_pong.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:testbed",
        "//sw/cli/hosts",
    ],
)

cc_library(
    name = "raw",
    srcs = ["raw.cc"],
    hdrs = ["raw.h"],
    deps = [
        ":measure",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "round_trip",
    srcs = ["round_trip.cc"],
    hdrs = ["round_trip.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:testbed",
        "//sw/cli/demo:game",
    ],
)

cc_library(
    name = "onesided",
    srcs = ["onesided.cc"],
    hdrs = ["onesided.h"],
    deps = [
        ":measure",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
        "//sw/onesided",
    ],
)

cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    deps = [
        ":flow",
        "//driver:result",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "flow",
    srcs = ["flow.cc"],
    hdrs = ["flow.h"],
    deps = [
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
    ],
)

py_test(
    name = "bench_test",
    size = "small",
    timeout = "eternal",
    srcs = ["bench_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
