load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "verilated_model")

package(default_visibility = ["//sim:__subpackages__"])

rtl_library(
    name = "specimen_nic",
    testonly = True,
    srcs = ["specimen_nic.sv"],
)

verilated_model(
    name = "specimen_nic_model",
    testonly = True,
    model = "skerry_nic",
    top = "specimen_nic",
    deps = [":specimen_nic"],
)

cc_library(
    name = "specimen_engine",
    testonly = True,
    srcs = ["//sim/nic:engine.cc"],
    deps = [
        ":specimen_nic_model",
        "//sim/nic:engine",
        "//tools/rtl:verilator_output",
    ],
    alwayslink = True,
)

cc_library(
    name = "specimen",
    testonly = True,
    hdrs = ["specimen.h"],
    deps = [
        "//driver:bus",
        "//sim:options",
    ],
)

cc_library(
    name = "contents",
    testonly = True,
    hdrs = ["contents.h"],
)

cc_library(
    name = "recording_memory",
    testonly = True,
    hdrs = ["recording_memory.h"],
    deps = ["//sim:foreign_memory"],
)

lint_package()
