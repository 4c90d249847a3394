load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_library(
    name = "catalogue",
    srcs = ["catalogue.py"],
)

py_binary(
    name = "plant",
    srcs = ["plant.py"],
    deps = [":catalogue"],
)

py_test(
    name = "catalogue_test",
    size = "small",
    srcs = ["catalogue_test.py"],
    data = [
        "faults.toml",
        "//hw/shell:skerry_box",
    ],
    deps = [":catalogue"],
)

lint_package()
