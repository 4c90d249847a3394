load("@rules_cc//cc:defs.bzl", "cc_library")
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

lint_package()
