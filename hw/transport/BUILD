load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library")

rtl_library(
    name = "transport",
    srcs = glob(["*.sv"]),
    visibility = ["//hw:__subpackages__"],
    deps = [
        "//hw/host:key_check",
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

lint_package()
