load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

SUPPORT = [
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
    ],
    deps = SUPPORT,
)

cc_test(
    name = "protocol_test",
    size = "medium",
    srcs = [
        "admission_test.cc",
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
        "protection_test.cc",
        "queue_test.cc",
        "sharing_test.cc",
    ],
    deps = SUPPORT,
)

cc_library(
    name = "workload",
    testonly = True,
    srcs = ["workload.cc"],
    hdrs = ["workload.h"],
    deps = [
        "//tests/support:must",
        "//tests/support:side",
    ],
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

cc_test(
    name = "random_test",
    size = "medium",
    timeout = "long",
    srcs = [
        "robustness_test.cc",
        "workload_test.cc",
    ],
    deps = SUPPORT + [":workload"],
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
    ]
]

lint_package()
