load("@rules_cc//cc:defs.bzl", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_test(
    name = "events_test",
    size = "medium",
    srcs = ["events_test.cc"],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//sw/firmware/congestion/testing:witness_embedded",
        "//sw/firmware/congestion/testing:witness_header",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:scripted_peer",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

cc_test(
    name = "wire_test",
    size = "medium",
    srcs = ["wire_test.cc"],
    deps = [
        "//driver",
        "//tests/support:frame",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:scripted_peer",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

cc_test(
    name = "control_test",
    size = "small",
    timeout = "moderate",
    srcs = ["control_test.cc"],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//driver/status",
        "//sw/examples/pingpong:pingpong_embedded",
        "//sw/firmware/congestion:layout",
        "//sw/firmware/congestion/testing:witness_embedded",
        "//sw/firmware/congestion/testing:witness_header",
        "//tests/status:fixture",
        "//tests/support:main",
        "//tests/support:matchers",
    ],
)

py_test(
    name = "command_test",
    srcs = ["command_test.py"],
    data = [
        "ece_connections.py",
        "//sw/firmware/congestion/testing:witness",
        "//tests/conformance:libannounce_ready.so",
        "//tests/conformance:libloopback_only.so",
        "//tests/status:late_receiver",
    ],
    deps = [
        "//sw/cli/testing:command",
        "//tests/conformance:fabric_case",
        "//tests/conformance:launchers",
        "//tests/daemon:jobs",
    ],
)

lint_package()
