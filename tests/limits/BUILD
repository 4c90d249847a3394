load("@rules_python//python:defs.bzl", "py_binary", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_binary(
    name = "scale",
    testonly = True,
    srcs = ["scale.py"],
    deps = ["//sw/cli/testing:command"],
)

py_test(
    name = "limits_test",
    size = "small",
    timeout = "long",
    srcs = [
        "limits_test.py",
        "scale.py",
    ],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

lint_package()
