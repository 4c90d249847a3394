load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__pkg__"])

exports_files(["cost.py"])

cc_binary(
    name = "workload",
    srcs = ["workload.cc"],
    deps = [
        "//driver",
        "//sim:fabric",
    ],
)

py_test(
    name = "cost_test",
    size = "small",
    srcs = [
        "cost.py",
        "cost_test.py",
    ],
)

lint_package()
