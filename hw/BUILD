load("//tools/export:defs.bzl", "rtl_export")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "verilated_model")
load("//tools/synth:defs.bzl", "synthesis", "synthesizable_test")

rtl_library(
    name = "skerry_nic",
    srcs = ["skerry_nic.sv"],
    visibility = ["//visibility:public"],
    deps = [
        "//hw/cores",
        "//hw/host",
        "//hw/lib:packages",
        "//hw/net",
        "//hw/transport",
    ],
)

config_setting(
    name = "most_qps",
    define_values = {"qps": "16384"},
)

verilated_model(
    name = "skerry_nic_model",
    inputs_change_before = "clk_i",
    shards = 4,
    top = "skerry_nic",
    # Comparing each input with its last value costs more than the logic that hangs on them.
    verilator_flags = ["-fno-ico-change-detect"] + select({
        ":most_qps": ["-GNumQps=16384"],
        "//conditions:default": [],
    }),
    visibility = ["//sim:__subpackages__"],
    deps = [":skerry_nic"],
)

rtl_export(
    name = "export",
    designs = [
        ":skerry_nic",
        "//hw/shell:skerry_box",
    ],
    opennic = ["//hw/shell:vivado"],
    visibility = ["//tests/shell:__pkg__"],
)

synthesis(
    name = "synth",
    rtl = [":skerry_nic"],
    top = "skerry_nic",
)

# At the largest size, so that even one flip-flop for each queue pair stands out.
synthesizable_test(
    name = "synthesizable_test",
    args = ["--qps=16384"],
    rtl = [":skerry_nic"],
    top = "skerry_nic",
)

lint_package()
