load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_binary(
    name = "verbs_peer",
    testonly = True,
    srcs = ["verbs_peer.cc"],
    copts = ["-O0"],
    deps = [
        "@system//:ibverbs",
        "@system//:zlib",
    ],
)

py_library(
    name = "cases",
    testonly = True,
    srcs = [
        "peer.py",
        "program_cases.py",
        "rig.py",
        "tap.py",
        "verbs_cases.py",
    ],
    data = [
        ":verbs_peer",
        "//tests/conformance:libannounce_ready.so",
        "//tools/qemu",
    ],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

py_test(
    name = "softroce_test",
    size = "large",
    srcs = ["softroce_test.py"],
    env_inherit = ["SKERRY_GUEST_KERNEL"],  # tools/bazel sets it.
    deps = [":cases"],
)

py_test(
    name = "guest_test",
    srcs = ["guest_test.py"],
    env_inherit = ["SKERRY_GUEST_KERNEL"],
    deps = [
        ":cases",
        "//sw/cli/testing:command",
    ],
)

py_test(
    name = "port_test",
    srcs = ["port_test.py"],
    deps = [
        ":cases",
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

lint_package()
