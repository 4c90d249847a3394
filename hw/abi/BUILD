load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools:generate.bzl", "py_generate")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library")

package(default_visibility = ["//visibility:public"])

exports_files([
    "abi.toml",
    "description.py",
])

py_generate(
    name = "generated",
    srcs = [
        "abi.toml",
        "description.py",
    ],
    outs = [
        "abi.h",
        "abi.md",
        "abi_pkg.sv",
    ],
    args = [
        "$(location abi.toml)",
        "$(location abi.h)",
        "$(location abi.md)",
        "$(location abi_pkg.sv)",
    ],
    main = "generate.py",
)

cc_library(
    name = "abi",
    hdrs = ["abi.h"],
)

rtl_library(
    name = "abi_pkg",
    srcs = ["abi_pkg.sv"],
)

py_test(
    name = "abi_test",
    size = "small",
    srcs = [
        "abi_test.py",
        "description.py",
    ],
    data = [
        "abi.md",
        "abi.toml",
        "//docs:registers.md",
    ],
)

lint_package()
