load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//sw/firmware:defs.bzl", "skerry_firmware")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "protocol",
    hdrs = ["protocol.h"],
)

skerry_firmware(
    name = "server",
    srcs = ["server.c"],
    deps = [":protocol"],
)

cc_binary(
    name = "kv",
    srcs = ["kv.cc"],
    deps = [
        ":protocol",
        ":server_embedded",
        "//driver",
        "//sim:fabric",
    ],
)

py_test(
    name = "kv_test",
    size = "small",
    timeout = "moderate",
    srcs = ["kv_test.py"],
    data = [":kv"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
