load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

SUPPORT = [
    "//tests/support:frame",
    "//tests/support:main",
    "//tests/support:matchers",
    "//tests/support:scripted_peer",
    "//tests/support:transfer",
    "//tests/support:two_nics",
]

cc_test(
    name = "driver_test",
    size = "small",
    srcs = [
        "driver_device_test.cc",
        "driver_pool_test.cc",
        "reset_test.cc",
    ],
    tags = ["sanitized"],
    deps = SUPPORT,
)

cc_test(
    name = "protocol_test",
    size = "medium",
    srcs = [
        "admission_test.cc",
        "atomic_protocol_test.cc",
        "atomic_test.cc",
        "largest_message_test.cc",
        "recovery_test.cc",
        "replay_test.cc",
        "requester_test.cc",
        "responder_test.cc",
        "timer_test.cc",
        "transfer_test.cc",
    ],
    data = ["//tests/captures:softroce"],
    deps = SUPPORT + [
        ":sparse_memory",
        "//sw/cli/capture:reader",
    ],
)

cc_test(
    name = "host_test",
    size = "medium",
    srcs = [
        "completion_test.cc",
        "drain_test.cc",
        "invalidation_test.cc",
        "notification_test.cc",
        "protection_test.cc",
        "push_test.cc",
        "queue_test.cc",
        "sharing_test.cc",
        "window_fixture.h",
        "window_test.cc",
    ],
    deps = SUPPORT,
)

cc_test(
    name = "service_test",
    size = "medium",
    srcs = [
        "datagram_test.cc",
        "descriptor_test.cc",
        "path_test.cc",
        "shared_receive_test.cc",
        "unreliable_test.cc",
    ],
    deps = SUPPORT,
)

cc_test(
    name = "whole_message_test",
    size = "medium",
    timeout = "eternal",
    srcs = ["whole_message_test.cc"],
    shard_count = 2,
    tags = ["long_run"],
    deps = SUPPORT + [":sparse_memory"],
)

cc_library(
    name = "sparse_memory",
    testonly = True,
    hdrs = ["sparse_memory.h"],
)

cc_library(
    name = "mutations",
    testonly = True,
    srcs = ["mutations.cc"],
    hdrs = ["mutations.h"],
    deps = [
        "//driver",
        "//hw/abi",
        "//tests/support:frame",
        "//tests/support:packet",
        "//tests/support:random",
    ],
)

cc_test(
    name = "random_test",
    size = "medium",
    timeout = "long",
    srcs = [
        "robustness_test.cc",
        "workload_test.cc",
    ],
    deps = SUPPORT + [
        ":mutations",
        "//tests/cosim/workload",
    ],
)

py_test(
    name = "known_faults_test",
    size = "small",
    srcs = ["known_faults_test.py"],
    data = glob(["*_test.cc"]) + [
        "//docs:testing.md",
        "//tests/conformance:api_sources",
    ],
)

# The same tests on a host that stalls, reorders and starts from random state.
[
    # buildifier: disable=native-sh-test
    sh_test(
        name = "hostile_" + test,
        size = "medium",
        srcs = [test],
        env = {"SKERRY_HOSTILE": "1"},
        tags = ["long_run"],
    )
    for test in [
        "host_test",
        "protocol_test",
        "service_test",
    ]
]

lint_package()
