"""Synthesis with Yosys."""

load("//tools:command.bzl", "command_executable")
load("//tools/rtl:library.bzl", "RtlInfo", "rtl_sources")

def _yosys_script_impl(ctx):
    command = ["env", "PYTHONPATH=.", ctx.file._python, "-B", "-P", ctx.file._script]
    command += ["--yosys", ctx.file._yosys, "--design", ctx.attr.top]
    for source in rtl_sources(ctx.attr.rtl):
        command += ["--source", source]
    return [command_executable(ctx, command, depset(ctx.files._modules))]

def _attrs(script):
    return {
        "rtl": attr.label_list(providers = [RtlInfo], doc = "The libraries that hold the design."),
        "top": attr.string(mandatory = True),
        "_modules": attr.label(default = "//tools/synth:modules"),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = script, allow_single_file = True),
        "_yosys": attr.label(default = "@toolchain//:yosys", allow_single_file = True),
    }

synthesis = rule(
    doc = "A program that maps the design to UltraScale+, and reports its size and logic depth.",
    implementation = _yosys_script_impl,
    attrs = _attrs("//tools/synth:synth.py"),
    executable = True,
)

synthesizable_test = rule(
    doc = "Checks that the design elaborates, has no latch, and keeps its tables in RAM.",
    implementation = _yosys_script_impl,
    attrs = _attrs("//tools/synth:synthesizable.py"),
    test = True,
)
