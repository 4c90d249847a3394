load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "workload",
    testonly = True,
    srcs = [
        "grant.cc",
        "message_traffic.cc",
        "quarantine.cc",
        "raw_traffic.cc",
        "receive_pool.cc",
        "reliable_traffic.cc",
        "reliable_wreck.cc",
        "traffic.cc",
        "workload.cc",
    ],
    hdrs = [
        "grant.h",
        "message_traffic.h",
        "quarantine.h",
        "raw_traffic.h",
        "receive_pool.h",
        "reliable_traffic.h",
        "traffic.h",
        "workload.h",
    ],
    copts = ["-Og"],
    visibility = [
        "//tests/cosim:__pkg__",
        "//tests/soak:__pkg__",
    ],
    deps = [
        "//sim:fabric",
        "//tests/support:must",
        "//tests/support:opcodes",
        "//tests/support:side",
    ],
)

lint_package()
