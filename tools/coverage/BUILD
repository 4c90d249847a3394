load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

config_setting(
    name = "on",
    define_values = {"rtl_coverage": "1"},
    visibility = ["//visibility:public"],
)

cc_library(
    name = "save",
    srcs = ["save.cc"],
    hdrs = ["save.h"],
    visibility = ["//visibility:public"],
    deps = ["@toolchain//:verilator_coverage_runtime"],
)

py_library(
    name = "points",
    srcs = ["points.py"],
)

py_binary(
    name = "coverage",
    srcs = ["coverage.py"],
    deps = [":points"],
)

py_test(
    name = "points_test",
    size = "small",
    srcs = ["points_test.py"],
    deps = [":points"],
)

lint_package()
