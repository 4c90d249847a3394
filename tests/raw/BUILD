load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

cc_library(
    name = "fixture",
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//sim:fabric",
        "//tests/support:must",
        "@system//:gtest",
    ],
)

cc_test(
    name = "raw_test",
    size = "medium",
    srcs = [
        "export_test.cc",
        "receive_test.cc",
        "send_test.cc",
        "timed_test.cc",
    ],
    copts = ["-O0"],
    data = ["//sw/cli:skerry"],
    deps = [
        ":fixture",
        "//hw/abi",
        "//tests/daemon:processes",
        "//tests/support:main",
    ],
)

py_test(
    name = "verbs_test",
    size = "small",
    timeout = "long",
    srcs = [
        "echo.py",
        "verbs_test.py",
    ],
    data = ["//sw/verbs:libskerry_verbs.so"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
