"""Programs for the NIC's cores."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:generate.bzl", "py_generate")

_TOOLS = "/usr/bin/riscv64-unknown-elf-"
_MACHINE = ["-march=rv32im", "-mabi=ilp32"]
_FLAGS = _MACHINE + ["-O2", "-ffreestanding", "-Wall", "-Wextra", "-Wno-missing-field-initializers"]
_CXX_FLAGS = ["-std=c++20", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]

def _compile(ctx):
    context = ctx.attr.sources[CcInfo].compilation_context
    folders = depset(transitive = [context.quote_includes, context.includes, context.system_includes])
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("{}.objects/{}.o".format(ctx.label.name, source.basename))
        args = ctx.actions.args().add_all(_FLAGS + ([] if source.extension == "c" else _CXX_FLAGS))
        args.add_all(ctx.attr.copts).add_all(folders, before_each = "-I")
        ctx.actions.run(
            executable = _TOOLS + "gcc",
            arguments = [args.add("-c", source).add("-o", output)],
            inputs = depset([source], transitive = [context.headers]),
            outputs = [output],
            mnemonic = "FirmwareCompile",
            use_default_shell_env = True,
        )
        objects.append(output)
    return objects

def _archive_impl(ctx):
    objects = _compile(ctx)
    archive = ctx.actions.declare_file(ctx.attr.archive)
    ctx.actions.run(
        executable = _TOOLS + "ar",
        arguments = [ctx.actions.args().add("rcsD", archive).add_all(objects)],
        inputs = objects,
        outputs = [archive],
        mnemonic = "FirmwareArchive",
    )
    return [DefaultInfo(files = depset([archive]))]

def _program_impl(ctx):
    objects = _compile(ctx)
    args = ctx.actions.args().add_all(_MACHINE).add("-nostdlib").add_all(objects)
    args.add("-L", ctx.file.library.dirname).add("-T", ctx.file.script).add("-o", ctx.outputs.elf)
    ctx.actions.run(
        executable = _TOOLS + "gcc",
        arguments = [args],
        inputs = objects + [ctx.file.library, ctx.file.script],
        outputs = [ctx.outputs.elf],
        mnemonic = "FirmwareLink",
        use_default_shell_env = True,
    )
    return [DefaultInfo(runfiles = ctx.runfiles([ctx.outputs.elf]), files = depset([ctx.outputs.elf]))]

_COMPILE_ATTRS = {
    "copts": attr.string_list(),
    "sources": attr.label(providers = [CcInfo], doc = "Gives the headers."),
    "srcs": attr.label_list(allow_files = [".c", ".cc"]),
}

_archive = rule(implementation = _archive_impl, attrs = _COMPILE_ATTRS | {"archive": attr.string()})

_program = rule(
    implementation = _program_impl,
    attrs = _COMPILE_ATTRS | {
        "elf": attr.output(),
        "library": attr.label(allow_single_file = True),
        "script": attr.label(allow_single_file = True),
    },
)

def _sources(name, srcs, hdrs, deps):
    """Collects headers, and gets its files linted. Only a unit test builds it for the host."""
    cc_library(name = name + "_sources", srcs = srcs, hdrs = hdrs, deps = deps, copts = ["-ffreestanding"], tags = ["manual"])
    return name + "_sources"

def device_library(name, srcs, hdrs, deps, **kwargs):
    """The archive that every program is linked with."""
    copts = [
        "-Werror",
        "-fno-strict-aliasing",
        # It would turn the loops of memcpy and memset into calls of themselves.
        "-fno-tree-loop-distribute-patterns",
    ]
    _archive(name = name, srcs = srcs, copts = copts, sources = _sources(name, srcs, hdrs, deps), **kwargs)

def _embedded_program(name, srcs, sources, copts, library, script, **kwargs):
    elf = name + ".elf"
    _program(name = name, srcs = srcs, sources = sources, copts = copts, elf = elf, library = library, script = script, **kwargs)
    py_generate(
        name = name + "_bytes",
        srcs = [elf, Label("//hw/abi:description.py")],
        outs = [elf + ".h"],
        args = ["$(location {})".format(elf), "$@"],
        main = Label(":generate.py"),
        **kwargs
    )
    cc_library(name = name + "_embedded", hdrs = [elf + ".h"], **kwargs)

def skerry_firmware(name, srcs, hdrs = [], deps = [], copts = [], **kwargs):
    """Builds <name>.elf for the cores.

    The C++ library <name>_embedded holds the same file: its header <name>.elf.h declares
    skerry::firmware::<Name>(), which gives the bytes for Program::Load.

    Args:
      name: The program's name.
      srcs: C and C++ files. They include <skerry/firmware.h>.
      hdrs: Headers of their own.
      deps: cc_library targets whose headers they include. Nothing of these is linked.
      copts: More options for the compiler.
      **kwargs: The attributes common to all rules.
    """
    sources = _sources(name, srcs, hdrs, deps + [Label(":header")])
    _embedded_program(name, srcs, sources, copts, Label(":library"), Label(":firmware.ld"), **kwargs)

def skerry_algorithm(name, srcs, hdrs = [], deps = [], copts = [], **kwargs):
    """Builds <name>.elf, a congestion control algorithm that fits any slot, and <name>_embedded.

    Args:
      name: The file's name.
      srcs: C and C++ files. They include <skerry/congestion.h>.
      hdrs: Headers of their own.
      deps: cc_library targets whose headers they include. Nothing of these is linked.
      copts: More options for the compiler.
      **kwargs: The attributes common to all rules.
    """
    sources = _sources(name, srcs, hdrs, deps + [Label("//sw/firmware/congestion:header")])
    library = Label("//sw/firmware/congestion:library")
    script = Label("//sw/firmware/congestion:congestion.ld")
    _embedded_program(name, srcs, sources, copts, library, script, **kwargs)
