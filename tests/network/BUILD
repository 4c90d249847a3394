load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

cc_library(
    name = "host",
    srcs = ["host.cc"],
    hdrs = ["host.h"],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//sim:fabric",
        "//tests/support:must",
        "//tests/support:tapped_bus",
    ],
)

cc_test(
    name = "resolution_test",
    size = "medium",
    srcs = [
        "multicast_test.cc",
        "resolution_test.cc",
    ],
    tags = ["sanitized"],
    deps = [
        ":host",
        "//driver:internal",
        "//hw/abi",
        "//tests/support:main",
        "//tests/support:must",
    ],
)

cc_binary(
    name = "specimens",
    srcs = ["specimens.cc"],
    copts = ["-O0"],
    deps = [
        ":host",
        "//tests/support:must",
    ],
)

py_test(
    name = "wire_test",
    size = "small",
    timeout = "long",
    srcs = ["wire_test.py"],
    data = [":specimens"],
    deps = ["//tests/interop:frames"],
)

lint_package()
