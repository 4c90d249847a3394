load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//sim/nic:rtl_name.bzl", "rtl_name")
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

rtl_name(
    name = "specimen_nic_name",
    testonly = True,
    rtl = ":specimen_nic",
)

cc_library(
    name = "specimen_engine",
    testonly = True,
    srcs = [
        ":specimen_nic_name",
        "//sim/nic:engine.cc",
    ],
    deps = [
        ":specimen_nic_model",
        "//sim/nic:engine",
        "//tools/rtl:verilator_output",
    ],
    alwayslink = True,
)

verilated_model(
    name = "altered_model",
    testonly = True,
    copts = ["-O0"],
    model = "skerry_nic",
    parameters = {"Altered": "1'b1"},
    top = "specimen_nic",
    deps = [":specimen_nic"],
)

rtl_name(
    name = "altered_name",
    testonly = True,
    parameters = "Altered",
    rtl = ":specimen_nic",
)

cc_binary(
    name = "replay_on_altered",
    testonly = True,
    srcs = [
        "replay_on_altered.cc",
        ":altered_name",
        "//sim/nic:engine.cc",
    ],
    copts = ["-O0"],
    deps = [
        ":altered_model",
        "//sim:fabric_without_engine",
        "//sim/nic:engine",
        "//tools/rtl:verilator_output",
    ],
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
