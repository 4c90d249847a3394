load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

# GoogleTest's templates take far longer to optimise than to run.
QUICK_TO_COMPILE = ["-Og"]

cc_library(
    name = "main",
    srcs = ["main.cc"],
    deps = [
        "@system//:gmock",
        "@system//:gtest",
    ],
    alwayslink = True,
)

cc_library(
    name = "must",
    hdrs = ["must.h"],
)

cc_library(
    name = "random",
    srcs = ["random.cc"],
    hdrs = ["random.h"],
)

cc_library(
    name = "opcodes",
    srcs = ["opcodes.cc"],
    hdrs = ["opcodes.h"],
    deps = ["//driver"],
)

cc_library(
    name = "packet",
    srcs = ["packet.cc"],
    hdrs = ["packet.h"],
    deps = ["//driver"],
)

cc_library(
    name = "frame",
    srcs = ["frame.cc"],
    hdrs = [
        "big_endian.h",
        "frame.h",
    ],
    deps = [
        ":packet",
        "//driver",
        "@system//:zlib",
    ],
)

cc_library(
    name = "tapped_bus",
    srcs = ["tapped_bus.cc"],
    hdrs = ["tapped_bus.h"],
    deps = [
        ":must",
        "//driver",
        "//hw/abi",
    ],
)

cc_library(
    name = "nic",
    srcs = ["nic.cc"],
    hdrs = ["nic.h"],
    deps = [
        ":must",
        ":random",
        ":tapped_bus",
        "//driver",
        "//sim:fabric",
    ],
)

cc_library(
    name = "side",
    srcs = ["side.cc"],
    hdrs = ["side.h"],
    deps = [
        ":must",
        ":nic",
        ":packet",
        "//driver",
    ],
)

cc_library(
    name = "wire",
    srcs = ["wire.cc"],
    hdrs = ["wire.h"],
    deps = [
        ":frame",
        ":packet",
        ":side",
        "//sim:fabric",
    ],
)

cc_library(
    name = "evidence",
    srcs = ["evidence.cc"],
    hdrs = ["evidence.h"],
    copts = QUICK_TO_COMPILE,
    deps = [
        ":random",
        "//sim:fabric",
        "//sim:probe",
        "@system//:gtest",
    ],
)

cc_library(
    name = "cosim_fixture",
    srcs = ["cosim_fixture.cc"],
    hdrs = ["cosim_fixture.h"],
    copts = QUICK_TO_COMPILE,
    deps = [
        ":evidence",
        ":must",
        ":nic",
        ":random",
        ":wire",
        "//sim:fabric",
        "@system//:gtest",
    ],
)

cc_library(
    name = "two_nics",
    hdrs = ["two_nics.h"],
    deps = [
        ":cosim_fixture",
        ":side",
    ],
)

cc_library(
    name = "scripted_peer",
    srcs = ["scripted_peer.cc"],
    hdrs = ["scripted_peer.h"],
    copts = QUICK_TO_COMPILE,
    deps = [
        ":cosim_fixture",
        ":frame",
        ":packet",
        ":side",
    ],
)

cc_library(
    name = "matchers",
    srcs = ["matchers.cc"],
    hdrs = ["matchers.h"],
    copts = QUICK_TO_COMPILE,
    deps = [
        ":nic",
        ":packet",
        "//driver",
        "@system//:gmock",
    ],
)

cc_library(
    name = "transfer",
    srcs = ["transfer.cc"],
    hdrs = ["transfer.h"],
    copts = QUICK_TO_COMPILE,
    deps = [
        ":must",
        ":opcodes",
        ":packet",
        ":side",
        "@system//:gtest",
    ],
)

lint_package()
