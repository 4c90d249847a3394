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

PUBLIC_HEADERS = [
    "address.h",
    "address_handle.h",
    "completion_queue.h",
    "device.h",
    "endpoint.h",
    "memory.h",
    "memory_window.h",
    "queue_pair.h",
    "queue_pair_pool.h",
    "shared_receive_queue.h",
    "skerry.h",
    "types.h",
    "work.h",
]

LOCAL = [
    "internal/bring_up.*",
    "internal/device_core.*",
    "internal/dma.*",
    "internal/index_table.*",
    "internal/local_*",
    "internal/registers.*",
]

# The public classes and the data path, over any control plane.
cc_library(
    name = "objects",
    srcs = glob(
        [
            "*.cc",
            "internal/*.cc",
        ],
        exclude = LOCAL + ["*_test.cc"],
    ),
    hdrs = PUBLIC_HEADERS + glob(
        ["internal/*.h"],
        exclude = LOCAL,
    ),
    visibility = ["//driver:__subpackages__"],
    deps = [
        ":bus",
        ":result",
        "//hw/abi",
        "@system//:threads",
    ],
)

# The control plane that programs a device over its bus.
cc_library(
    name = "local",
    srcs = glob(
        LOCAL,
        exclude = ["internal/*.h"],
    ),
    hdrs = glob(
        LOCAL,
        exclude = ["internal/*.cc"],
    ),
    visibility = [
        "//driver:__subpackages__",
        "//sw/daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":objects",
        "//hw/abi",
    ],
)

cc_library(
    name = "driver",
    hdrs = PUBLIC_HEADERS,
    deps = [
        ":local",
        ":objects",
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
