load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "fst",
    srcs = ["fst.cc"],
    hdrs = ["fst.h"],
    deps = ["@system//:lz4"],
)

cc_library(
    name = "blocks",
    srcs = ["blocks.cc"],
    hdrs = ["blocks.h"],
    copts = ["-O1"],
    deps = [
        ":fst",
        "//driver:result",
        "//sim/nic:engine",
        "//sim/nic:waveform",
    ],
)

# A test reads the table of stages.
exports_files(["pipeline.h"])

cc_library(
    name = "save_file",
    srcs = [
        "pipeline.h",
        "save_file.cc",
    ],
    hdrs = ["save_file.h"],
    copts = ["-O1"],
    visibility = ["//sim:users"],
    deps = [
        ":fst",
        "//driver:result",
        "//sim:options",
    ],
)

cc_library(
    name = "trigger",
    srcs = [
        "host_watcher.cc",
        "trigger.cc",
    ],
    hdrs = [
        "host_watcher.h",
        "trigger.h",
    ],
    visibility = ["//sim:users"],
    deps = [
        "//driver:bus",
        "//hw/abi",
        "//sim:options",
        "//sim:probe",
        "//sim:statistics",
        "//sim/base:picos",
        "//sim/nic:pins",
        "//sim/timeline:packet",
    ],
)

lint_package()
