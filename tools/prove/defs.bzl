"""Formal proofs with Yosys and its ABC."""

load("//tools:command.bzl", "command_executable")
load("//tools/rtl:library.bzl", "RtlInfo", "rtl_sources")

def _proof_test_impl(ctx):
    command = ["env", "PYTHONPATH=.", ctx.file._python, "-B", "-P", ctx.file._script]
    command += ["--yosys", ctx.file._yosys, "--abc", ctx.file._abc, "--top", ctx.attr.top]
    command += ["--induction", str(ctx.attr.induction), "--steps", str(ctx.attr.steps)]
    command += ["--set={}={}".format(*parameter) for parameter in ctx.attr.parameters.items()]
    command += ["--without=" + label for label in ctx.attr.without]
    return [command_executable(ctx, command + rtl_sources(ctx.attr.rtl), depset(ctx.files._modules))]

proof_test = rule(
    doc = "Proves a harness's assertions for runs of any length, and reaches each of its covers.",
    implementation = _proof_test_impl,
    attrs = {
        "induction": attr.int(doc = "The depth of the induction. Without it, PDR finds the proof."),
        "parameters": attr.string_dict(doc = "Values for the harness's parameters."),
        "rtl": attr.label_list(providers = [RtlInfo], doc = "The libraries that hold the harness."),
        "steps": attr.int(default = 24, doc = "How far to search for a cover, or for a failure."),
        "top": attr.string(mandatory = True, doc = "The harness."),
        "without": attr.string_list(doc = "Labels of assertions that Yosys cannot read."),
        "_abc": attr.label(default = "@toolchain//:yosys-abc", allow_single_file = True),
        "_modules": attr.label(default = "//tools/prove:modules"),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = "//tools/prove:prove.py", allow_single_file = True),
        "_yosys": attr.label(default = "@toolchain//:yosys", allow_single_file = True),
    },
    test = True,
)
