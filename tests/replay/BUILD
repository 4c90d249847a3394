load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

py_library(
    name = "waves",
    srcs = ["waves.py"],
)

py_test(
    name = "perftest_test",
    size = "small",
    timeout = "long",
    srcs = ["perftest_test.py"],
    data = [
        "//sim/wave:pipeline.h",
        "//tests/conformance:libloopback_only.so",
    ],
    deps = [
        ":waves",
        "//sw/cli/testing:command",
        "//tests/conformance:launchers",
    ],
)

py_test(
    name = "commands_test",
    size = "small",
    timeout = "long",
    srcs = ["commands_test.py"],
    data = [
        "format_1.rec",
        "other_rtl.rec",
    ],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

cc_test(
    name = "trigger_test",
    size = "small",
    srcs = ["trigger_test.cc"],
    deps = [
        "//sim/wave:trigger",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:two_nics",
    ],
)

cc_binary(
    name = "failing_cases",
    srcs = ["failing_cases.cc"],
    copts = ["-O0"],
    deps = [
        "//tests/support:main",
        "//tests/support:two_nics",
    ],
)

py_test(
    name = "evidence_test",
    size = "small",
    timeout = "moderate",
    srcs = ["evidence_test.py"],
    data = [":failing_cases"],
    deps = [
        ":waves",
        "//sw/cli/testing:command",
    ],
)

lint_package()
