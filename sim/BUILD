load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_binary")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

package_group(
    name = "users",
    packages = [
        "//",
        "//sim/...",
        "//sw/cli/...",
        "//sw/daemon/...",
        "//sw/examples/...",
        "//sw/gpu",
        "//tests/...",
    ],
)

cc_library(
    name = "options",
    hdrs = ["options.h"],
    visibility = ["//sim:users"],
    deps = ["//driver:address"],
)

cc_library(
    name = "identity",
    hdrs = ["identity.h"],
    visibility = ["//sim:users"],
    deps = [
        ":options",
        "//driver:address",
    ],
)

cc_library(
    name = "statistics",
    hdrs = ["statistics.h"],
    visibility = ["//sim:users"],
    deps = [":options"],
)

cc_library(
    name = "foreign_memory",
    hdrs = ["foreign_memory.h"],
    visibility = ["//sim:users"],
)

cc_library(
    name = "fabric_file",
    srcs = ["fabric_file.cc"],
    hdrs = ["fabric_file.h"],
    copts = ["-O0"],  # It runs once.
    visibility = ["//sim:users"],
    deps = [
        ":options",
        "//driver:result",
        "//sim/setup:flaws",
        "//sim/setup:reader",
        "//sim/setup:toml",
    ],
)

cc_library(
    name = "events",
    hdrs = ["events.h"],
    visibility = ["//sim:users"],
    deps = [
        ":options",
        "//driver:bus",
    ],
)

cc_library(
    name = "probe",
    hdrs = ["probe.h"],
    visibility = ["//sim:users"],
    deps = [
        ":events",
        ":identity",
        ":options",
        "//driver:bus",
        "//driver:result",
        "//sim/nic:pins",
    ],
)

cc_library(
    name = "fabric_without_engine",
    srcs = [
        "fabric.cc",
        "platform.cc",
        "platform.h",
        "player.cc",
        "player.h",
        "replay.cc",
        "run_files.cc",
        "run_files.h",
        "runner.cc",
        "runner.h",
    ],
    hdrs = [
        "fabric.h",
        "replay.h",
    ],
    deps = [
        ":events",
        ":foreign_memory",
        ":identity",
        ":options",
        ":probe",
        ":statistics",
        "//driver:bus",
        "//driver:dmabuf_view",
        "//driver:result",
        "//sim/base:kernel",
        "//sim/base:picos",
        "//sim/base:random",
        "//sim/base:transport",
        "//sim/base:turn_lock",
        "//sim/host",
        "//sim/link",
        "//sim/link:capture",
        "//sim/link:outside_port",
        "//sim/link:switch",
        "//sim/nic:cycle",
        "//sim/nic:engine",
        "//sim/nic:nic_without_engine",
        "//sim/nic:waveform",
        "//sim/recording",
        "//sim/setup:defaults",
        "//sim/setup:flaws",
        "//sim/setup:topology",
        "//sim/wave:blocks",
        "//sim/wave:save_file",
        "//sim/wave:trigger",
        "@system//:systemc",
    ],
)

cc_library(
    name = "fabric",
    srcs = ["open.cc"],
    hdrs = [
        "fabric.h",
        "open.h",
        "replay.h",
    ],
    visibility = ["//sim:users"],
    deps = [
        ":fabric_without_engine",
        "//driver",
        "//sim/nic:verilated_engine",
    ],
)

cc_test(
    name = "fabric_test",
    size = "small",
    srcs = [
        "fabric_file_test.cc",
        "fabric_test.cc",
        "many_nics_test.cc",
        "outside_test.cc",
        "replay_test.cc",
    ],
    copts = ["-O0"],  # They run for less time than optimising them takes.
    data = [
        "//sim/example:cluster.toml",
        "//sim/example:dumbbell.toml",
        "//sim/example:leaf-spine.toml",
        "//sim/testing:replay_on_altered",
    ],
    deps = [
        ":fabric_file",
        ":fabric_without_engine",
        "//sim/link:test_frames",
        "//sim/recording",
        "//sim/setup:defaults",
        "//sim/testing:contents",
        "//sim/testing:recording_memory",
        "//sim/testing:specimen",
        "//sim/testing:specimen_engine",
        "//tests/support:main",
    ],
)

cc_test(
    name = "incast_test",
    size = "small",
    timeout = "moderate",
    srcs = ["incast_test.cc"],
    copts = ["-O0"],
    data = ["//sim/example:leaf-spine.toml"],
    deps = [
        ":fabric",
        ":fabric_file",
        "//driver",
        "//sim/testing:contents",
        "//sim/timeline:tracer",
        "//tests/support:main",
    ],
)

py_binary(
    name = "cost",
    srcs = ["//sim/profile:cost.py"],
    args = ["$(rootpath //sim/profile:workload)"],
    data = ["//sim/profile:workload"],
)

lint_package()
