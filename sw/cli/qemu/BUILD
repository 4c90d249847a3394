load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "qemu",
    srcs = [
        "hot_plug.cc",
        "hot_plug.h",
        "qemu.cc",
    ],
    hdrs = ["qemu.h"],
    deps = [
        "//driver:internal",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "//sw/daemon/pci:proxy",
        "@system//:fmt",
    ],
)

lint_package()
