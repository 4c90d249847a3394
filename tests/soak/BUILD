load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

cc_library(
    name = "round",
    srcs = [
        "conditions.cc",
        "conditions.h",
        "round.cc",
    ],
    hdrs = ["round.h"],
    copts = ["-Og"],
    deps = [
        "//sim:fabric",
        "//tests/cosim/workload",
        "//tests/support:frame",
        "//tests/support:must",
    ],
)

cc_binary(
    name = "soak",
    srcs = [
        "arguments.cc",
        "arguments.h",
        "journal.cc",
        "journal.h",
        "main.cc",
        "report.cc",
        "report.h",
        "workers.cc",
        "workers.h",
    ],
    # None of this runs during a round.
    copts = ["-O0"],
    deps = [
        ":round",
        "@system//:cli11",
        "@system//:json",
    ],
)

py_test(
    name = "soak_test",
    size = "medium",
    srcs = ["soak_test.py"],
    data = [":soak"],
)

lint_package()
