load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "demo",
    srcs = ["demo.cc"],
    hdrs = ["demo.h"],
    deps = [
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "game",
    srcs = ["game.cc"],
    hdrs = ["game.h"],
    deps = [
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
        "//sw/examples/pingpong:player",
    ],
)

cc_library(
    name = "ping_pong",
    srcs = ["ping_pong.cc"],
    hdrs = ["ping_pong.h"],
    deps = [
        ":game",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "halo",
    srcs = ["halo.cc"],
    hdrs = ["halo.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/cli/base:testbed",
        "//sw/examples/halo:tile",
        "//sw/onesided",
    ],
)

py_test(
    name = "halo_test",
    size = "small",
    timeout = "long",
    srcs = ["halo_test.py"],
    deps = ["//sw/cli/testing:command"],
)

py_test(
    name = "ping_pong_test",
    size = "small",
    timeout = "long",
    srcs = ["ping_pong_test.py"],
    deps = ["//sw/cli/testing:command"],
)

py_test(
    name = "demo_test",
    size = "small",
    timeout = "moderate",
    srcs = ["demo_test.py"],
    deps = ["//sw/cli/testing:command"],
)

cc_library(
    name = "timed_send",
    srcs = ["timed_send.cc"],
    hdrs = ["timed_send.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
        "//sw/examples/gpu:frames",
        "//sw/gpu",
    ],
)

py_test(
    name = "timed_send_test",
    size = "small",
    timeout = "moderate",
    srcs = ["timed_send_test.py"],
    deps = [
        "//sw/cli/testing:command",
        "//tests/gpu:capture",
    ],
)

lint_package()
