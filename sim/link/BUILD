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
    deps = [
        "//driver:result",
        "//sim:options",
    ],
)

cc_library(
    name = "link",
    srcs = ["link.cc"],
    hdrs = ["link.h"],
    deps = [
        ":fate",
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
    srcs = ["switch.cc"],
    hdrs = ["switch.h"],
    deps = [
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
    name = "outside_port",
    srcs = ["outside_port.cc"],
    hdrs = ["outside_port.h"],
    deps = [
        "//sim/base:frame_sockets",
        "//sim/base:picos",
        "@system//:systemc",
    ],
)

cc_test(
    name = "link_test",
    size = "small",
    srcs = [
        "capture_test.cc",
        "link_test.cc",
        "switch_test.cc",
    ],
    deps = [
        ":capture",
        ":fate",
        ":link",
        ":switch",
        "//sim/base:kernel",
        "//tests/support:main",
    ],
)

lint_package()
