load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "traffic",
    srcs = [
        "figures.cc",
        "figures.h",
        "incast.cc",
        "network.cc",
        "network.h",
        "traffic.cc",
    ],
    hdrs = ["commands.h"],
    copts = ["-O0"],  # As for all that runs once: optimising takes long and gains nothing.
    deps = [
        ":flow_file",
        ":load",
        ":options",
        ":output_file",
        "//driver:result",
        "//sim/setup:defaults",
        "//sim/setup:flaws",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/copy:files",
    ],
)

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    copts = ["-O0"],
    deps = [
        ":flow_file",
        "//driver",
        "//sim:options",
        "//sw/cli/base:flags",
        "@system//:fmt",
    ],
)

cc_library(
    name = "flow_file",
    srcs = [
        "csv.cc",
        "flow_file.cc",
        "quantity.cc",
    ],
    hdrs = [
        "csv.h",
        "flow_file.h",
        "quantity.h",
    ],
    copts = ["-Og"],
    visibility = [
        "//sw/cli:__subpackages__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//driver:result",
        "//sim:options",
        "//sw/cli/base:errors",
        "//sw/cli/base:flags",
        "@system//:csv",
        "@system//:fmt",
    ],
)

cc_library(
    name = "load",
    srcs = [
        "algorithms.cc",
        "load.cc",
        "transfer.cc",
        "transfer.h",
    ],
    hdrs = [
        "algorithms.h",
        "load.h",
    ],
    deps = [
        ":flow_file",
        ":monitor",
        ":options",
        ":output_file",
        ":plot",
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "output_file",
    hdrs = ["output_file.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:paths",
        "//sw/cli/copy:files",
    ],
)

cc_library(
    name = "monitor",
    srcs = [
        "history.cc",
        "monitor.cc",
    ],
    hdrs = [
        "distribution.h",
        "history.h",
        "monitor.h",
    ],
    deps = [
        "//driver",
        "//sim:events",
        "//sim:options",
        "//sim/timeline:packet",
        "//sw/cli/base:output",
    ],
)

cc_library(
    name = "plot",
    srcs = ["plot.cc"],
    hdrs = ["plot.h"],
    copts = ["-O0"],
    deps = [
        ":monitor",
        "//sim:options",
        "//sw/cli/report:chart",
        "//sw/cli/report:markup",
    ],
)

cc_test(
    name = "flow_file_test",
    size = "small",
    srcs = ["flow_file_test.cc"],
    deps = [
        ":flow_file",
        "//tests/support:main",
    ],
)

[py_test(
    name = name,
    size = "small",
    timeout = "eternal",
    srcs = [name + ".py"],
    deps = ["//sw/cli/testing:command"],
) for name in [
    "incast_test",
    "traffic_test",
]]

lint_package()
