load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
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
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    deps = [":result"],
)

cc_library(
    name = "dmabuf_view",
    srcs = ["dmabuf_view.cc"],
    hdrs = ["dmabuf_view.h"],
    visibility = ["//sim:__pkg__"],
    deps = [
        ":bus",
        ":result",
    ],
)

PUBLIC_HEADERS = [
    "address.h",
    "address_handle.h",
    "completion_queue.h",
    "congestion.h",
    "device.h",
    "endpoint.h",
    "exported_queues.h",
    "memory.h",
    "memory_window.h",
    "nic_memory.h",
    "program.h",
    "program_objects.h",
    "queue_pair.h",
    "queue_pair_pool.h",
    "raw_receive_queue.h",
    "shared_receive_queue.h",
    "skerry.h",
    "stream_port.h",
    "types.h",
    "work.h",
]

# Apart from the rest, which a change to an algorithm then does not rebuild.
cc_library(
    name = "embedded_algorithms",
    srcs = ["congestion/embedded.cc"],
    hdrs = ["congestion/shipped.h"],
    implementation_deps = [
        "//sw/firmware/algorithms:dcqcn_embedded",
        "//sw/firmware/algorithms:rtt_embedded",
        "//sw/firmware/algorithms:timely_embedded",
    ],
    visibility = ["//visibility:private"],
    deps = [":result"],
)

# The whole driver with its private headers, for those that share a device among processes.
cc_library(
    name = "internal",
    srcs = glob(
        [
            "*.cc",
            "cm/*.cc",
            "congestion/*.cc",
            "internal/*.cc",
            "network/*.cc",
            "nic/*.cc",
            "remote/*.cc",
            "vfio/*.cc",
        ],
        exclude = [
            "address.cc",
            "congestion/embedded.cc",
            "dmabuf_view.cc",
            "**/*_test.cc",
        ],
    ),
    hdrs = PUBLIC_HEADERS + glob([
        "cm/*.h",
        "congestion/*.h",
        "internal/*.h",
        "network/*.h",
        "nic/*.h",
        "remote/*.h",
        "vfio/*.h",
    ]),
    visibility = [
        "//driver/status:__pkg__",
        "//sw/cli:__subpackages__",
        "//sw/daemon:__subpackages__",
        "//sw/meeting:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":address",
        ":bus",
        ":dmabuf_view",
        ":embedded_algorithms",
        ":result",
        "//hw/abi",
        "//sw/firmware/congestion:layout",
        "@system//:threads",
    ],
)

cc_library(
    name = "driver",
    hdrs = PUBLIC_HEADERS,
    deps = [":internal"],
)

# For the device library.
cc_library(
    name = "runtime_layout",
    hdrs = ["nic/runtime_layout.h"],
    visibility = ["//sw/firmware:__pkg__"],
    deps = ["//hw/abi"],
)

# The connection manager's interface, which is not installed.
cc_library(
    name = "connections",
    hdrs = [
        "cm/connections.h",
        "cm/messages.h",
    ],
    visibility = ["//sw/verbs:__subpackages__"],
    deps = [":internal"],
)

cc_library(
    name = "allocations",
    testonly = True,
    srcs = ["testing/allocations.cc"],
    hdrs = ["testing/allocations.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "mock_bus",
    testonly = True,
    srcs = ["testing/mock_bus.cc"],
    hdrs = ["testing/mock_bus.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        ":bus",
        "//hw/abi",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing/fixture.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":allocations",
        ":driver",
        ":mock_bus",
        "//hw/abi",
        "@system//:gtest",
    ],
)

cc_test(
    name = "driver_test",
    size = "small",
    srcs = glob([
        "*_test.cc",
        "internal/*_test.cc",
        "vfio/*_test.cc",
        "nic/*_test.cc",
    ]),
    tags = ["sanitized"],
    deps = [
        ":internal",
        ":testing",
        "//tests/support:main",
    ],
)

cc_binary(
    name = "data_path_benchmark",
    testonly = True,
    srcs = ["benchmark/data_path.cc"],
    deps = [
        ":testing",
        "@system//:benchmark",
    ],
)

cc_test(
    name = "network_test",
    size = "small",
    srcs = glob(["network/*_test.cc"]),
    tags = ["sanitized"],
    deps = [
        ":internal",
        "//tests/support:main",
    ],
)

cc_test(
    name = "cm_test",
    size = "small",
    srcs = glob([
        "cm/*_test.cc",
        "cm/testing/*",
    ]),
    copts = ["-O0"],
    data = ["//tests/captures:softroce"],
    tags = ["sanitized"],
    deps = [
        ":internal",
        "//tests/support:main",
    ],
)

lint_package()
