load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "fixture",
    testonly = True,
    hdrs = ["fixture.h"],
    visibility = ["//tests/congestion:__pkg__"],
    deps = [
        "//driver/status",
        "//tests/support:two_nics",
    ],
)

cc_test(
    name = "status_test",
    size = "small",
    timeout = "moderate",
    srcs = [
        "reading_test.cc",
        "stalls_test.cc",
    ],
    deps = [
        ":fixture",
        "//driver/status",
        "//sim:fabric",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:two_nics",
    ],
)

cc_binary(
    name = "late_receiver",
    testonly = True,
    srcs = ["late_receiver.cc"],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//driver"],
)

py_test(
    name = "command_test",
    srcs = ["command_test.py"],
    data = [":late_receiver"],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

lint_package()
