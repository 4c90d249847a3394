load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

package(default_visibility = ["//hw:__subpackages__"])

rtl_library(
    name = "packages",
    srcs = [
        # do not sort
        "roce_pkg.sv",
        "engine_pkg.sv",
    ],
    deps = ["//hw/abi:abi_pkg"],
)

rtl_library(
    name = "cells",
    srcs = [
        "arbiter.sv",
        "byte_aligner.sv",
        "cleared_ram.sv",
        "earliest.sv",
        "fifo.sv",
        "id_queue.sv",
        "ram.sv",
        "small_fifo.sv",
        "stream_register.sv",
        "timing_wheel.sv",
    ],
)

rtl_library(
    name = "every_cell",
    testonly = True,
    srcs = ["every_cell.sv"],
    visibility = ["//visibility:private"],
    deps = [":cells"],
)

rtl_test(
    name = "cells_test",
    rtl = [":every_cell"],
    top = "every_cell",
)

rtl_test(
    name = "timing_wheel_test",
    parameters = {"Ids": 64},
    rtl = [":cells"],
    top = "timing_wheel",
)

lint_package()
