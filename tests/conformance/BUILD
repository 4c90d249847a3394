load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

py_library(
    name = "fabric_case",
    srcs = ["fabric_case.py"],
    deps = ["//sw/cli/testing:command"],
)

py_library(
    name = "launchers",
    srcs = [
        "collectives.py",
        "pair.py",
        "pyverbs_runner.py",
    ],
)

cc_binary(
    name = "libloopback_only.so",
    srcs = ["loopback_only.cc"],
    linkshared = True,
)

cc_binary(
    name = "api_cases",
    srcs = glob(["api/*"]),
    deps = [
        "//tests/support:main",
        "@system//:gtest",
        "@system//:ibverbs",
    ],
)

py_test(
    name = "api_test",
    size = "small",
    timeout = "long",
    srcs = ["api_test.py"],
    data = [
        ":api_cases",
        "//sw/verbs:libskerry_verbs.so",
    ],
    deps = [
        ":fabric_case",
        "//sw/cli/testing:command",
    ],
)

py_test(
    name = "programs_test",
    size = "small",
    timeout = "long",
    srcs = ["programs_test.py"],
    data = [":libloopback_only.so"],
    deps = [
        ":fabric_case",
        ":launchers",
        "//sw/cli/testing:command",
    ],
)

py_test(
    name = "pyverbs_test",
    size = "small",
    timeout = "long",
    srcs = ["pyverbs_test.py"],
    data = ["pyverbs_skips.toml"],
    deps = [
        ":fabric_case",
        ":launchers",
    ],
)

py_test(
    name = "stacks_test",
    size = "small",
    timeout = "long",
    srcs = ["stacks_test.py"],
    data = [":libloopback_only.so"],
    deps = [
        ":fabric_case",
        ":launchers",
        "//sw/cli/testing:command",
    ],
)

py_test(
    name = "symbols_test",
    size = "small",
    srcs = ["symbols_test.py"],
    data = ["//sw/verbs:libskerry_verbs.so"],
)

filegroup(
    name = "api_sources",
    srcs = glob(["api/*.cc"]),
    visibility = ["//tests/cosim:__pkg__"],
)

lint_package()
