load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

exports_files(["prove.py"])

py_library(
    name = "modules",
    srcs = [
        "graph.py",
        "model.py",
    ],
    visibility = ["//visibility:public"],
)

py_test(
    name = "prove_test",
    srcs = ["prove_test.py"],
    data = [
        "prove.py",
        "@toolchain//:yosys",
        "@toolchain//:yosys-abc",
    ],
    env = {
        "ABC": "$(rootpath @toolchain//:yosys-abc)",
        "YOSYS": "$(rootpath @toolchain//:yosys)",
    },
    deps = [":modules"],
)

lint_package()
