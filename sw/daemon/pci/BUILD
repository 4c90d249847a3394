load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "proxy",
    srcs = [
        "config_space.cc",
        "guest_dma.cc",
        "guest_ram.cc",
        "message.cc",
        "monitor.cc",
        "proxy.cc",
        "shell.cc",
        "vtd.cc",
    ],
    hdrs = [
        "config_space.h",
        "guest_dma.h",
        "guest_ram.h",
        "message.h",
        "monitor.h",
        "proxy.h",
        "shell.h",
        "vtd.h",
    ],
    deps = [
        "//driver:internal",
        "//hw/abi",
        "//sim:foreign_memory",
    ],
)

cc_test(
    name = "pci_test",
    size = "small",
    srcs = [
        "guest_dma_test.cc",
        "proxy_test.cc",
        "test_guest.h",
    ],
    tags = ["sanitized"],
    deps = [
        ":proxy",
        "//driver:internal",
        "//hw/abi",
        "//tests/support:main",
        "@system//:gtest",
    ],
)

cc_library(
    name = "presenting_backend",
    srcs = ["presenting_backend.cc"],
    hdrs = ["presenting_backend.h"],
    deps = [
        ":proxy",
        "//driver:internal",
        "//hw/abi",
        "//sim:fabric",
        "//sw/daemon:server",
        "//sw/daemon:simulated_backend",
    ],
)

lint_package()
