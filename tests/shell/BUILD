load("@rules_cc//cc:defs.bzl", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_test(
    name = "box_test",
    size = "medium",
    srcs = [
        "box_test.cc",
        "card.cc",
        "card.h",
        "shell_models.cc",
        "shell_models.h",
    ],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//hw/abi",
        "//hw/shell:skerry_box_model",
        "//tests/support:main",
        "//tests/support:must",
        "//tests/support:random",
    ],
)

py_test(
    name = "export_test",
    size = "medium",
    srcs = ["export_test.py"],
    data = [
        "vivado_stubs.tcl",
        "//hw:export",
        "@toolchain//:verilator",
    ],
    env = {
        "EXPORT": "$(rootpath //hw:export)",
        "VERILATOR": "$(rootpath @toolchain//:verilator)",
    },
)

lint_package()
