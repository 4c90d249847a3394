load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "internal",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//sw/cli/run:__pkg__"],
    deps = [
        "//driver:internal",
        "//hw/abi",
    ],
)

cc_library(
    name = "status",
    hdrs = ["status.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":internal",
        "//driver",
    ],
)

cc_test(
    name = "stall_detector_test",
    size = "small",
    srcs = ["stall_detector_test.cc"],
    tags = ["sanitized"],
    deps = [
        ":internal",
        "//tests/support:main",
    ],
)

lint_package()
