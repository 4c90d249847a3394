"""Writes the RTL to a folder, for flows that do not use Bazel."""

load("//tools:command.bzl", "command_executable")
load("//tools/rtl:library.bzl", "RtlInfo", "rtl_sources")

def _rtl_export_impl(ctx):
    command = [ctx.file._python, "-B", ctx.file._script]
    for design in ctx.attr.designs:
        for source in rtl_sources([design]):
            command += ["--source", design.label.name, source]
    for file in ctx.files.opennic:
        command += ["--opennic", file]
    return [command_executable(ctx, command, depset())]

rtl_export = rule(
    doc = "A program that writes designs, each with its file list, to the folder that it is given.",
    implementation = _rtl_export_impl,
    attrs = {
        "designs": attr.label_list(doc = "Each is named after its top.", providers = [RtlInfo]),
        "opennic": attr.label_list(doc = "Scripts and constraints for the OpenNIC shell."),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = "//tools/export:export.py", allow_single_file = True),
    },
    executable = True,
)
