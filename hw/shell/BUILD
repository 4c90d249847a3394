load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "verilated_model")

package(default_visibility = ["//hw:__pkg__"])

rtl_library(
    name = "skerry_box",
    srcs = [
        "control_crossing.sv",
        "crossing_fifo.sv",
        "frame_fitter.sv",
        "shell_pkg.sv",
        "skerry_box.sv",
        "synchronizer.sv",
        "user_reset.sv",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//hw:skerry_nic",
        "//hw/lib:cells",
    ],
)

filegroup(
    name = "vivado",
    srcs = [
        "build_box_250mhz.tcl",
        "crossings.xdc",
        "out_of_context.tcl",
        "out_of_context.xdc",
        "read_sources.tcl",
    ],
)

# Its tests run for less time than optimising or tracing a second engine would take.
verilated_model(
    name = "skerry_box_model",
    testonly = True,
    copts = ["-O0"],
    parameters = {
        "NumKeys": 64,
        "NumCores": 0,
        "NumQps": 32,
    },
    top = "skerry_box",
    verilator_flags = [
        "--no-trace",
        "-fno-ico-change-detect",
    ],
    visibility = ["//tests/shell:__pkg__"],
    deps = [":skerry_box"],
)

lint_package()
