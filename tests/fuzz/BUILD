load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")
load(":defs.bzl", "fuzzer")

package(default_testonly = True)

cc_library(
    name = "engine",
    srcs = [
        "coverage.cc",
        "fuzzer.cc",
        "main.cc",
    ],
    hdrs = ["fuzzer.h"],
    linkopts = ["-Wl,--wrap=__sanitizer_cov_trace_pc"],
    deps = ["@system//:libfuzzer"],
    alwayslink = True,
)

FABRIC_RULES = [
    "sim/setup/defaults.cc",
    "sim/setup/flaws.cc",
    "sim/setup/topology.cc",
]

CONNECTION_MANAGER = [
    "driver/cm/addresses.cc",
    "driver/cm/arrivals.cc",
    "driver/cm/calls.cc",
    "driver/cm/manager.cc",
    "driver/cm/messages.cc",
]

fuzzer(
    name = "capture",
    data = ["//tests/captures:softroce"],
    instrument = [
        "sw/cli/capture/headers.cc",
        "sw/cli/capture/input.cc",
        "sw/cli/capture/link.cc",
        "sw/cli/capture/pcapng.cc",
    ],
    runs = 10000,
    deps = [
        "//sim/link:capture",
        "//sw/cli/capture:headers",
        "//sw/cli/capture:reader",
    ],
)

fuzzer(
    name = "connections",
    instrument = CONNECTION_MANAGER,
    runs = 3000,
    deps = ["//driver:internal"],
)

fuzzer(
    name = "daemon",
    instrument = CONNECTION_MANAGER + [
        "driver/congestion/local_plane.cc",
        "driver/internal/local_completion_queues.cc",
        "driver/internal/local_control_plane.cc",
        "driver/internal/local_keys.cc",
        "driver/internal/local_queue_pairs.cc",
        "driver/internal/qp_rules.cc",
        "driver/nic/allocations.cc",
        "driver/nic/local_plane.cc",
        "driver/remote/socket.cc",
        "sw/daemon/congestion_desk.cc",
        "sw/daemon/connection_tenancy.cc",
        "sw/daemon/session.cc",
        "sw/daemon/tenancy.cc",
    ],
    runs = 600,
    deps = [":daemon_rig"],
)

cc_library(
    name = "daemon_rig",
    srcs = ["daemon_rig.cc"],
    hdrs = ["daemon_rig.h"],
    copts = ["-Og"],
    deps = [
        ":engine",
        "//driver:internal",
        "//driver:mock_bus",
        "//sw/daemon:server",
    ],
)

fuzzer(
    name = "elf",
    instrument = [
        "driver/congestion/image.cc",
        "driver/nic/elf.cc",
    ],
    runs = 3000,
    deps = ["//driver:internal"],
)

fuzzer(
    name = "fabric_file",
    data = [
        "//sim/example:cluster.toml",
        "//sim/example:dumbbell.toml",
        "//sim/example:leaf-spine.toml",
    ],
    instrument = FABRIC_RULES + [
        "sim/fabric_file.cc",
        "sim/setup/reader.cc",
    ],
    runs = 2000,
    deps = [
        "//sim:fabric_file",
        "//sim/setup:defaults",
    ],
)

fuzzer(
    name = "flows",
    instrument = [
        "sw/cli/traffic/csv.cc",
        "sw/cli/traffic/flow_file.cc",
        "sw/cli/traffic/quantity.cc",
    ],
    runs = 3000,
    deps = ["//sw/cli/traffic:flow_file"],
)

fuzzer(
    name = "handshake",
    instrument = [
        "driver/endpoint.cc",
        "sw/meeting/message.cc",
    ],
    runs = 10000,
    deps = [
        "//sw/connect",
        "//sw/meeting",
    ],
)

fuzzer(
    name = "recording",
    instrument = FABRIC_RULES + [
        "sim/recording/file.cc",
        "sim/recording/reader.cc",
        "sim/recording/records.cc",
        "sim/recording/script.cc",
    ],
    runs = 3000,
    deps = [
        "//sim/recording",
        "//sim/setup:defaults",
    ],
)

lint_package()
