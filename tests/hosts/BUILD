load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_library(
    name = "two_hosts",
    testonly = True,
    srcs = ["two_hosts.py"],
    visibility = ["//tests/connect:__pkg__"],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

[py_test(
    name = name,
    size = "medium",
    timeout = "long",
    srcs = [name + ".py"],
    deps = [":two_hosts"],
) for name in [
    "bench_test",
    "copy_test",
    "meeting_test",
]]

lint_package()
