load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/cuda:defs.bzl", "cuda_binary", "if_cuda_links")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "frames",
    srcs = ["frames.cc"],
    hdrs = [
        "bursts.h",
        "frames.h",
    ],
    visibility = ["//sw/cli/demo:__pkg__"],
    deps = ["//sw/gpu"],
)

cc_library(
    name = "station",
    srcs = ["station.cc"],
    hdrs = ["station.h"],
    deps = [
        "//sim:fabric",
        "//sw/gpu",
        "//sw/gpu:gpu_bus",
    ],
)

EXAMPLES = [
    "receiver",
    "sender",
    "timed",
]

DEPS = [
    ":frames",
    ":station",
]

[cc_binary(
    name = name,
    srcs = [name + ".cc"],
    deps = DEPS,
) for name in EXAMPLES]

[cuda_binary(
    name = name + "_cuda",
    src = name + ".cc",
    deps = DEPS,
) for name in EXAMPLES]

py_test(
    name = "examples_test",
    size = "small",
    timeout = "long",
    srcs = ["examples_test.py"],
    data = EXAMPLES + if_cuda_links([name + "_cuda" for name in EXAMPLES]),
    deps = [
        "//sw/cli/testing:command",
        "//tests/gpu:capture",
    ],
)

lint_package()
