load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "card",
    testonly = True,
    srcs = [
        "card.cc",
        "shell_models.cc",
    ],
    hdrs = [
        "card.h",
        "shell_models.h",
    ],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//hw/abi",
        "//hw/shell:skerry_box_model",
        "//tests/support:random",
    ],
)

cc_test(
    name = "box_test",
    size = "medium",
    srcs = ["box_test.cc"],
    deps = [
        ":card",
        "//driver",
        "//hw/abi",
        "//tests/support:main",
        "//tests/support:must",
        "//tests/support:random",
    ],
)

cc_test(
    name = "no_cores_test",
    size = "medium",
    srcs = ["no_cores_test.cc"],
    data = ["//sw/cli:skerry"],
    deps = [
        ":card",
        "//sw/daemon:server",
        "//tests/support:main",
        "//tests/support:must",
        "@system//:gmock",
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
