load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    copts = ["-O0"],
    deps = [
        ":page",
        "//driver:result",
        "//sim/timeline:tracer",
        "//sw/cli/base:paths",
        "//sw/cli/copy:files",
        "//sw/cli/replay",
    ],
)

cc_library(
    name = "page",
    srcs = [
        "ladder.cc",
        "ladder.h",
        "latency.cc",
        "latency.h",
        "page.cc",
        "style.h",
        "throughput.cc",
        "throughput.h",
    ],
    hdrs = ["page.h"],
    copts = ["-Og"],  # The model takes nearly all of a replay's time.
    deps = [
        ":markup",
        "//sim:fabric",
        "//sim:options",
        "//sim/timeline:records",
        "@system//:fmt",
    ],
)

cc_library(
    name = "chart",
    srcs = ["chart.cc"],
    hdrs = ["chart.h"],
    copts = ["-O0"],
    deps = [":markup"],
)

cc_library(
    name = "markup",
    srcs = ["markup.cc"],
    hdrs = ["markup.h"],
    copts = ["-Og"],
    deps = [
        "//sim:options",
        "@system//:fmt",
    ],
)

cc_test(
    name = "page_test",
    size = "small",
    srcs = ["page_test.cc"],
    deps = [
        ":page",
        "//tests/support:main",
    ],
)

py_test(
    name = "timeline_test",
    size = "small",
    timeout = "moderate",
    srcs = ["timeline_test.py"],
    deps = ["//sw/cli/testing:command"],
)

py_test(
    name = "report_test",
    size = "small",
    timeout = "moderate",
    srcs = ["report_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
