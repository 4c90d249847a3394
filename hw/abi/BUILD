load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:generate.bzl", "py_generate")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library")

package(default_visibility = ["//visibility:public"])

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

sh_test(
    name = "reference_test",
    size = "small",
    srcs = ["reference_test.sh"],
    args = [
        "$(location abi.md)",
        "$(location //docs:registers.md)",
    ],
    data = [
        "abi.md",
        "//docs:registers.md",
    ],
)

lint_package()
