load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "result",
    hdrs = ["result.h"],
)

cc_library(
    name = "bus",
    hdrs = ["bus.h"],
    deps = [":result"],
)

cc_library(
    name = "driver",
    srcs = glob(
        [
            "*.cc",
            "internal/*.cc",
            "internal/*.h",
        ],
        exclude = ["*_test.cc"],
    ),
    hdrs = [
        "address.h",
        "completion_queue.h",
        "device.h",
        "endpoint.h",
        "memory.h",
        "queue_pair.h",
        "queue_pair_pool.h",
        "skerry.h",
        "types.h",
        "work.h",
    ],
    deps = [
        ":bus",
        ":result",
        "//hw/abi",
        "@system//:threads",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = glob(["testing/*.cc"]),
    hdrs = glob(["testing/*.h"]),
    visibility = ["//visibility:private"],
    deps = [
        ":driver",
        "//hw/abi",
        "@system//:gtest",
    ],
)

cc_test(
    name = "driver_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":driver",
        ":testing",
        "//tests/support:main",
    ],
)

lint_package()
