load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_binary(
    name = "skerry",
    srcs = ["main.cc"],
    data = ["//sw/verbs:libskerry_verbs.so"],
    visibility = ["//visibility:public"],
    deps = [
        ":arguments",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/base:paths",
        "//sw/cli/base:signals",
        "//sw/cli/demo",
        "//sw/cli/demo:halo",
        "//sw/cli/demo:ping_pong",
        "//sw/cli/demo:timed_send",
    ],
)

cc_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    # Optimising the parser takes long and gains nothing.
    copts = ["-O0"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:flags",
        "//sw/cli/bench",
        "//sw/cli/cc",
        "//sw/cli/check",
        "//sw/cli/completion",
        "//sw/cli/copy",
        "//sw/cli/devices",
        "//sw/cli/qemu",
        "//sw/cli/replay",
        "//sw/cli/report",
        "//sw/cli/run",
        "//sw/cli/selftest",
        "//sw/cli/serve",
        "//sw/cli/status",
        "//sw/cli/traffic",
        "@system//:cli11",
        "@system//:fmt",
    ],
)

py_test(
    name = "usage_test",
    size = "small",
    timeout = "moderate",
    srcs = ["usage_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
