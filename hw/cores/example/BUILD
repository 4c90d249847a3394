load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library")

rtl_library(
    name = "upper_case",
    srcs = ["user_logic.sv"],
    visibility = ["//visibility:public"],
    deps = ["//hw/cores:packages"],
)

lint_package()
