load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "lint_files.py",
    "waivers.vlt",
])

filegroup(
    name = "linters",
    srcs = [
        "mypy.ini",
        "//:.clang-format",
        "//:.ruff.toml",
        "//tools/setup:guest.sh",
        "//tools/setup:setup.sh",
        "@toolchain//:buildifier",
        "@toolchain//:mypy",
        "@toolchain//:ruff",
    ],
    visibility = ["//visibility:public"],
)

py_library(
    name = "lint_files_lib",
    srcs = ["lint_files.py"],
)

py_test(
    name = "lint_files_test",
    size = "small",
    timeout = "moderate",
    srcs = ["lint_files_test.py"],
    data = [":linters"],
    deps = [":lint_files_lib"],
)

# It reads the working tree, so it is neither sandboxed nor cached.
py_test(
    name = "coverage_test",
    size = "small",
    srcs = ["coverage_test.py"],
    data = ["//:WORKSPACE"],
    tags = [
        "external",
        "lint",
        "local",
    ],
    deps = [":lint_files_lib"],
)

lint_package()
