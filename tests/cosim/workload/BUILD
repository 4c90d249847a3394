load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "workload",
    testonly = True,
    srcs = [
        "grant.cc",
        "grant.h",
        "message_traffic.cc",
        "message_traffic.h",
        "receive_pool.cc",
        "receive_pool.h",
        "reliable_traffic.cc",
        "reliable_traffic.h",
        "traffic.cc",
        "workload.cc",
    ],
    hdrs = [
        "traffic.h",
        "workload.h",
    ],
    copts = ["-Og"],
    visibility = ["//tests/cosim:__pkg__"],
    deps = [
        "//tests/support:must",
        "//tests/support:opcodes",
        "//tests/support:side",
    ],
)

lint_package()
