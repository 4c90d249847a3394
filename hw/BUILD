load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "verilated_model")

rtl_library(
    name = "skerry_nic",
    srcs = ["skerry_nic.sv"],
    visibility = ["//visibility:public"],
    deps = ["//hw/lib:packages"],
)

verilated_model(
    name = "skerry_nic_model",
    shards = 4,
    top = "skerry_nic",
    visibility = ["//sim:__subpackages__"],
    deps = [":skerry_nic"],
)

lint_package()
