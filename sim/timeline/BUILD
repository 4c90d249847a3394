load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:users"])

cc_library(
    name = "packet",
    srcs = ["packet.cc"],
    hdrs = ["packet.h"],
    deps = [
        "//sim/link:headers",
        "@system//:fmt",
    ],
)

cc_library(
    name = "records",
    srcs = ["records.cc"],
    hdrs = ["records.h"],
    deps = [
        ":packet",
        "//driver:result",
        "//hw/abi",
        "//sim:events",
        "//sim:options",
    ],
)

cc_library(
    name = "tracer",
    srcs = [
        "address_space.h",
        "nic_tracer.cc",
        "nic_tracer.h",
        "pin_decoder.cc",
        "pin_decoder.h",
        "progress.cc",
        "progress.h",
        "receive_queue.cc",
        "receive_queue.h",
        "send_queue.cc",
        "send_queue.h",
        "tracer.cc",
        "transit.cc",
        "transit.h",
    ],
    hdrs = ["tracer.h"],
    copts = ["-O1"],  # The model takes nearly all of a run's time.
    deps = [
        ":records",
        "//driver:bus",
        "//hw/abi",
        "//sim:probe",
        "//sim/base:picos",
        "//sim/link:headers",
        "//sim/nic:pins",
    ],
)

cc_library(
    name = "timeline",
    srcs = [
        "timeline.cc",
        "trace_file.cc",
        "trace_file.h",
    ],
    hdrs = ["timeline.h"],
    copts = ["-O1"],
    deps = [
        ":records",
        ":tracer",
        "//driver:result",
        "//sim:probe",
        "@system//:fmt",
    ],
)

cc_test(
    name = "tracer_test",
    size = "small",
    timeout = "moderate",
    srcs = ["tracer_test.cc"],
    deps = [
        ":tracer",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

lint_package()
