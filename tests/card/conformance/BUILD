load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_binary(
    name = "conformance",
    testonly = True,
    srcs = [
        "cores_test.cc",
        "main.cc",
        "operations_test.cc",
        "processes_test.cc",
        "resources_test.cc",
        "side.cc",
        "side.h",
    ],
    copts = ["-O0"],
    visibility = ["//tests/card:__pkg__"],
    deps = [
        "//driver",
        "//tests/cores:exercises_embedded",
        "//tests/daemon:processes",
        "//tests/support:must",
        "@system//:gtest",
    ],
)

py_test(
    name = "simulator_test",
    srcs = ["simulator_test.py"],
    data = [":conformance"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
