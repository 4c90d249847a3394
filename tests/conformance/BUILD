load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

py_library(
    name = "fabric_case",
    srcs = ["fabric_case.py"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//sw/cli/testing:command"],
)

py_library(
    name = "launchers",
    srcs = [
        "collectives.py",
        "pair.py",
        "pyverbs_runner.py",
        "rdma_cm_pair.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "libloopback_only.so",
    srcs = ["loopback_only.cc"],
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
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

cc_binary(
    name = "libannounce_ready.so",
    srcs = ["announce_ready.cc"],
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "rdma_cm_cases",
    srcs = glob(["rdma_cm/*"]),
    deps = [
        "//tests/support:main",
        "@system//:gtest",
        "@system//:rdmacm",
    ],
)

py_test(
    name = "api_test",
    size = "small",
    timeout = "long",
    srcs = ["api_test.py"],
    data = [
        ":api_cases",
        ":rdma_cm_cases",
        "//sw/verbs:libskerry_verbs.so",
    ],
    tags = ["sanitized"],
    deps = [
        ":fabric_case",
        "//sw/cli/testing:command",
    ],
)

py_test(
    name = "programs_test",
    size = "small",
    timeout = "eternal",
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
    name = "rdma_cm_programs_test",
    size = "small",
    timeout = "long",
    srcs = ["rdma_cm_programs_test.py"],
    data = [":libannounce_ready.so"],
    deps = [
        ":fabric_case",
        ":launchers",
        "//sw/cli/testing:command",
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

py_test(
    name = "debugging_guide_test",
    size = "small",
    timeout = "moderate",
    srcs = ["debugging_guide_test.py"],
    data = [
        ":libloopback_only.so",
        "//docs:debugging.md",
    ],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
