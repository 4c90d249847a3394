load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "bench_header.py",
    "verilate.py",
])

cc_library(
    name = "verilator_output",
    srcs = ["verilator_output.cc"],
    hdrs = ["verilator_output.h"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "fst_checks",
    hdrs = ["fst_checks.h"],
    visibility = ["//visibility:public"],
)

lint_package()
