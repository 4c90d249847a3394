load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "fate",
    srcs = ["fate.cc"],
    hdrs = ["fate.h"],
    deps = [
        "//sim:events",
        "//sim:options",
        "//sim/base:random",
    ],
)

cc_library(
    name = "capture",
    srcs = ["capture.cc"],
    hdrs = ["capture.h"],
    visibility = [
        "//sim:__subpackages__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//driver:result",
        "//sim:options",
    ],
)

cc_library(
    name = "headers",
    srcs = ["headers.cc"],
    hdrs = ["headers.h"],
    deps = [
        "//sim/base:picos",
        "//sim/base:random",
    ],
)

cc_library(
    name = "link",
    srcs = ["link.cc"],
    hdrs = ["link.h"],
    deps = [
        ":fate",
        ":headers",
        "//sim:events",
        "//sim:options",
        "//sim:statistics",
        "//sim/base:agenda",
        "//sim/base:frame_sockets",
        "//sim/base:picos",
        "//sim/base:random",
        "@system//:systemc",
    ],
)

cc_library(
    name = "switch",
    srcs = [
        "routes.cc",
        "routes.h",
        "shared_buffer.cc",
        "shared_buffer.h",
        "switch.cc",
    ],
    hdrs = ["switch.h"],
    deps = [
        ":headers",
        "//driver:address",
        "//sim:events",
        "//sim:options",
        "//sim:statistics",
        "//sim/base:agenda",
        "//sim/base:frame_sockets",
        "//sim/base:picos",
        "//sim/base:random",
        "//sim/setup:topology",
        "@system//:systemc",
    ],
)

cc_library(
    name = "outside_port",
    srcs = ["outside_port.cc"],
    hdrs = ["outside_port.h"],
    deps = [
        "//sim/base:frame_sockets",
        "//sim/base:picos",
        "@system//:systemc",
    ],
)

cc_library(
    name = "test_frames",
    testonly = True,
    hdrs = ["test_frames.h"],
)

cc_test(
    name = "link_test",
    size = "small",
    srcs = [
        "capture_test.cc",
        "congestion_test.cc",
        "headers_test.cc",
        "link_test.cc",
        "switch_test.cc",
        "test_switches.h",
        "trunk_test.cc",
    ],
    copts = ["-O0"],  # They run for less time than optimising them takes.
    deps = [
        ":capture",
        ":fate",
        ":headers",
        ":link",
        ":switch",
        ":test_frames",
        "//sim/base:kernel",
        "//sim/setup:defaults",
        "//sim/setup:topology",
        "//tests/support:main",
    ],
)

lint_package()
