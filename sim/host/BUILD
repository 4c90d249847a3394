load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "pcie_lane",
    hdrs = ["pcie_lane.h"],
    deps = ["//sim/base:picos"],
)

cc_library(
    name = "iommu",
    srcs = ["iommu.cc"],
    hdrs = ["iommu.h"],
    deps = [
        "//driver:bus",
        "//driver:result",
        "//sim:events",
        "//sim:foreign_memory",
    ],
)

cc_library(
    name = "host",
    srcs = [
        "host.cc",
        "memory_port.cc",
    ],
    hdrs = [
        "host.h",
        "memory_port.h",
    ],
    deps = [
        ":iommu",
        ":pcie_lane",
        "//driver:bus",
        "//sim:events",
        "//sim:options",
        "//sim/base:agenda",
        "//sim/base:picos",
        "//sim/base:random",
        "//sim/base:ring",
        "//sim/base:transport",
        "@system//:systemc",
    ],
)

cc_test(
    name = "host_test",
    size = "small",
    srcs = [
        "host_test.cc",
        "iommu_test.cc",
    ],
    deps = [
        ":host",
        ":iommu",
        "//sim/base:kernel",
        "//sim/nic:dma_initiator",
        "//sim/testing:recording_memory",
        "//tests/support:main",
    ],
)

lint_package()
