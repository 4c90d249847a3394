load("@rules_cc//cc:defs.bzl", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_test(
    name = "connect_test",
    size = "medium",
    srcs = [
        "connection_test.cc",
        "fixture.h",
        "handshake_test.cc",
    ],
    tags = ["sanitized"],
    deps = [
        "//driver",
        "//sim:fabric",
        "//sw/connect",
        "//sw/meeting",
        "//tests/support:main",
        "//tests/support:must",
    ],
)

py_test(
    name = "sweep_test",
    size = "medium",
    srcs = ["sweep_test.py"],
    data = ["//sw/examples/sweep"],
    deps = ["//tests/hosts:two_hosts"],
)

lint_package()
