load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_test")
load("//sw/firmware:defs.bzl", "skerry_firmware")
load("//tools/lint:defs.bzl", "lint_package")

skerry_firmware(
    name = "workloads",
    srcs = ["workloads.c"],
)

cc_binary(
    name = "time_workloads",
    srcs = ["time_workloads.cc"],
    deps = [
        "//driver",
        "//sim:fabric",
    ],
)

# It checks the core's results against QEMU's, so `bazel run` and `bazel test` both take it.
py_test(
    name = "cpi",
    size = "small",
    timeout = "moderate",
    srcs = ["cpi.py"],
    data = [
        ":time_workloads",
        ":workloads",
    ],
)

lint_package()
