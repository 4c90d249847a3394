load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "picos",
    hdrs = ["picos.h"],
    visibility = ["//sim:users"],
)

cc_library(
    name = "random",
    hdrs = ["random.h"],
)

cc_library(
    name = "ring",
    hdrs = ["ring.h"],
)

cc_library(
    name = "turn_lock",
    hdrs = ["turn_lock.h"],
)

cc_library(
    name = "transport",
    hdrs = ["transport.h"],
    deps = [
        ":picos",
        "@system//:systemc",
    ],
)

cc_library(
    name = "agenda",
    hdrs = ["agenda.h"],
    deps = [
        ":picos",
        ":transport",
        "@system//:systemc",
    ],
)

cc_library(
    name = "frame_sockets",
    hdrs = ["frame_sockets.h"],
    deps = [
        ":picos",
        ":transport",
        "@system//:systemc",
    ],
)

cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = ["kernel.h"],
    deps = ["@system//:systemc"],
)

lint_package()
