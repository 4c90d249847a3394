load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_test(
    name = "status_test",
    size = "small",
    timeout = "moderate",
    srcs = [
        "fixture.h",
        "reading_test.cc",
        "stalls_test.cc",
    ],
    deps = [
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
    visibility = ["//tests/card:__pkg__"],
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
