load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

exports_files(["gpu_bus.h"])

cc_library(
    name = "gpu",
    srcs = [
        "host.cc",
        "processor.cc",
        "proxy.cc",
        "proxy.h",
    ],
    hdrs = [
        "cuda.h",
        "host.h",
        "kernel.h",
        "processor.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//driver",
        "//driver:result",
        "@system//:threads",
    ],
)

# Apart from the library, which does not need the simulator.
cc_library(
    name = "gpu_bus",
    hdrs = ["gpu_bus.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":gpu",
        "//driver:bus",
        "//sim:fabric",
    ],
)

lint_package()
