load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

package(default_testonly = True)

cc_library(
    name = "testing",
    srcs = [
        "bench.cc",
        "signal.cc",
        "stream.cc",
    ],
    hdrs = [
        "beats.h",
        "bench.h",
        "signal.h",
        "stream.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "@system//:fmt",
        "@system//:gtest",
        "@toolchain//:verilator_runtime",
    ],
)

rtl_library(
    name = "specimen",
    srcs = [
        "specimen.sv",
        "specimen_pkg.sv",
    ],
)

rtl_test(
    name = "bench_test",
    parameters = {"Step": 5},
    rtl = [":specimen"],
    top = "specimen",
)

lint_package()
