load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "processes",
    testonly = True,
    srcs = ["processes.cc"],
    hdrs = ["processes.h"],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//driver:internal",
        "//tests/support:must",
        "@system//:gtest",
    ],
)

cc_test(
    name = "daemon_test",
    size = "medium",
    srcs = [
        "clients.cc",
        "clients.h",
        "connections_test.cc",
        "cores_test.cc",
        "death_test.cc",
        "nonsense_test.cc",
        "service_test.cc",
    ],
    copts = ["-O0"],
    data = [
        "//sw/cli:skerry",
        "//tests/cores:exercises",
    ],
    tags = ["sanitized"],
    deps = [
        ":processes",
        "//driver:internal",
        "//tests/connections:peer",
        "//tests/support:main",
        "//tests/support:must",
        "@system//:gtest",
    ],
)

cc_binary(
    name = "ring_of_writes",
    testonly = True,
    srcs = ["ring_of_writes.cc"],
    copts = ["-O0"],
    deps = ["//driver"],
)

py_library(
    name = "jobs",
    testonly = True,
    srcs = ["jobs.py"],
    data = [":ring_of_writes"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//sw/cli/testing:command"],
)

[py_test(
    name = name,
    srcs = [name + ".py"],
    # The sandbox has only one user, and some cases need a second.
    tags = ["no-sandbox"],
    deps = [
        ":jobs",
        "//sw/cli/testing:command",
    ],
) for name in [
    "run_test",
    "serve_test",
]]

exports_files(
    ["ring_of_writes.cc"],
    visibility = ["//tests/install:__pkg__"],
)

lint_package()
