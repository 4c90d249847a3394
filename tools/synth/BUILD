load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    "synth.py",
    "synthesizable.py",
])

py_library(
    name = "modules",
    srcs = [
        "netlist.py",
        "yosys.py",
    ],
    visibility = ["//visibility:public"],
)

py_test(
    name = "synth_test",
    srcs = ["synth_test.py"],
    data = [
        "synth.py",
        "synthesizable.py",
        "@toolchain//:yosys",
    ],
    env = {"YOSYS": "$(rootpath @toolchain//:yosys)"},
    deps = [":modules"],
)

lint_package()
