load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_library")
load("//tools/cuda:defs.bzl", "cuda_object")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/tsan:defs.bzl", "tsan_test")

package(default_testonly = True)

cc_test(
    name = "kernel_test",
    size = "small",
    timeout = "long",
    srcs = ["kernel_test.cc"],
    tags = ["sanitized"],
    deps = [
        "//hw/abi",
        "//sim:fabric",
        "//sw/gpu",
        "//sw/gpu:gpu_bus",
        "//tests/support:main",
        "//tests/support:must",
    ],
)

tsan_test(
    name = "kernel_tsan_test",
    size = "small",
    timeout = "long",
    args = ["--gtest_filter=*Threads*"],
    test = ":kernel_test",
)

cc_library(
    name = "every_call",
    srcs = ["every_call.cc"],
    deps = ["//sw/gpu"],
)

cuda_object(
    name = "every_call_cuda",
    src = "every_call.cc",
    deps = ["//sw/gpu"],
)

py_library(
    name = "capture",
    srcs = ["capture.py"],
    visibility = [
        "//sw/cli/demo:__pkg__",
        "//sw/examples/gpu:__pkg__",
    ],
)

lint_package()
