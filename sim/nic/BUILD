load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")
load(":rtl_name.bzl", "rtl_name")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "pins",
    hdrs = ["pins.h"],
    visibility = ["//sim:users"],
)

cc_library(
    name = "cycle",
    hdrs = ["cycle.h"],
    deps = [
        ":pins",
        "//sim/base:picos",
    ],
)

cc_library(
    name = "hostility",
    srcs = ["hostility.cc"],
    hdrs = ["hostility.h"],
    deps = [
        ":cycle",
        "//sim/base:random",
    ],
)

cc_library(
    name = "axi_checker",
    srcs = ["axi_checker.cc"],
    hdrs = ["axi_checker.h"],
    deps = [
        ":cycle",
        ":pins",
    ],
)

cc_library(
    name = "control_port",
    srcs = ["control_port.cc"],
    hdrs = ["control_port.h"],
    deps = [
        ":cycle",
        "//sim/base:picos",
        "//sim/base:ring",
    ],
)

cc_library(
    name = "dma_bridge",
    srcs = ["dma_bridge.cc"],
    hdrs = ["dma_bridge.h"],
    deps = [
        ":cycle",
        ":pins",
        "//sim/base:picos",
        "//sim/base:ring",
    ],
)

cc_library(
    name = "mac",
    srcs = ["mac.cc"],
    hdrs = ["mac.h"],
    deps = [
        ":cycle",
        "//sim/base:picos",
        "//sim/base:ring",
    ],
)

cc_library(
    name = "control_target",
    srcs = ["control_target.cc"],
    hdrs = ["control_target.h"],
    deps = [
        ":control_port",
        "//sim/base:picos",
        "//sim/base:ring",
        "//sim/base:transport",
        "@system//:systemc",
    ],
)

cc_library(
    name = "dma_initiator",
    srcs = ["dma_initiator.cc"],
    hdrs = ["dma_initiator.h"],
    deps = [
        ":dma_bridge",
        "//sim/base:picos",
        "//sim/base:ring",
        "//sim/base:transport",
        "@system//:systemc",
    ],
)

cc_library(
    name = "waveform",
    srcs = ["waveform.cc"],
    hdrs = ["waveform.h"],
    visibility = ["//sim:users"],
    deps = [
        "//driver:result",
        "//sim:options",
        "//sim/base:picos",
        "//sim/wave:fst",
        "@toolchain//:verilator_runtime",
    ],
)

cc_library(
    name = "engine",
    hdrs = ["engine.h"],
    deps = [":pins"],
)

exports_files(["engine.cc"])

rtl_name(
    name = "skerry_nic_name",
    rtl = "//hw:skerry_nic",
)

cc_library(
    name = "verilated_engine",
    srcs = [
        "engine.cc",
        ":skerry_nic_name",
    ],
    deps = [
        ":engine",
        "//hw:skerry_nic_model",
        "//tools/rtl:verilator_output",
    ],
    alwayslink = True,
)

# The platform is tested around a specimen too, so the engine is chosen when linking.
cc_library(
    name = "nic_without_engine",
    srcs = ["nic.cc"],
    hdrs = ["nic.h"],
    deps = [
        ":axi_checker",
        ":control_target",
        ":cycle",
        ":dma_bridge",
        ":dma_initiator",
        ":engine",
        ":hostility",
        ":mac",
        ":waveform",
        "//sim:options",
        "//sim/base:agenda",
        "//sim/base:frame_sockets",
        "//sim/base:picos",
        "//sim/base:transport",
        "@system//:systemc",
    ],
)

cc_library(
    name = "nic",
    hdrs = ["nic.h"],
    visibility = ["//sim:users"],
    deps = [
        ":nic_without_engine",
        ":verilated_engine",
    ],
)

cc_test(
    name = "ports_test",
    size = "small",
    srcs = [
        "axi_checker_test.cc",
        "control_port_test.cc",
        "dma_bridge_test.cc",
        "mac_test.cc",
    ],
    deps = [
        ":axi_checker",
        ":control_port",
        ":dma_bridge",
        ":hostility",
        ":mac",
        "//tests/support:main",
    ],
)

lint_package()
