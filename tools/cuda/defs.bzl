"""Compiles C++ files as CUDA. Objects exist only with nvcc, and programs only with its runtime too."""

load("@nvcc//:nvcc.bzl", "CAN_LINK", "NVCC", "VERSION")
load("@rules_cc//cc:defs.bzl", "cc_binary")

# Later GPUs compile the PTX that comes with it.
_FLAGS = ["-x", "cu", "-std=c++20", "-arch=sm_75", "-Werror=all-warnings", "-Xcompiler=-fPIC"]

def _cuda_object_impl(ctx):
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    ctx.actions.run(
        executable = NVCC,
        arguments = _FLAGS + ["-I.", "-c", ctx.file.src.path, "-o", output.path],
        inputs = depset([ctx.file.src], transitive = [context.headers]),
        outputs = [output],
        env = {"NVCC_VERSION": VERSION, "PATH": "/usr/bin:/bin"},
        mnemonic = "Nvcc",
    )
    return [DefaultInfo(files = depset([output]))]

_cuda_object = rule(
    implementation = _cuda_object_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cc"]),
    },
)

def if_cuda_links(targets):
    return targets if CAN_LINK else []

def cuda_object(name, src, deps):
    if NVCC:
        _cuda_object(name = name, src = src, deps = deps)

def cuda_binary(name, src, deps):
    cuda_object(name + "_object", src, deps)
    if CAN_LINK:
        cc_binary(
            name = name,
            srcs = [name + "_object", "@nvcc//:runtime"],
            linkopts = ["-ldl", "-lrt"],
            deps = deps,
        )
