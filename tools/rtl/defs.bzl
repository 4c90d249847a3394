"""Rules for SystemVerilog: libraries, Verilated models and block tests."""

RtlInfo = provider(
    doc = "SystemVerilog sources.",
    fields = {
        "direct": "The library's own files.",
        "sources": "A depset of those and its dependencies' files, dependencies first.",
    },
)

def rtl_sources(libraries):
    """Returns the files of some rtl_library targets in compilation order: packages come first.

    Args:
      libraries: Targets that provide RtlInfo.
    """
    files = depset(
        transitive = [library[RtlInfo].sources for library in libraries],
        order = "postorder",
    ).to_list()
    return sorted(files, key = lambda file: not file.basename.endswith("_pkg.sv"))

def _rtl_library_impl(ctx):
    sources = depset(
        ctx.files.srcs,
        transitive = [dep[RtlInfo].sources for dep in ctx.attr.deps],
        order = "postorder",
    )
    return [DefaultInfo(files = sources), RtlInfo(direct = ctx.files.srcs, sources = sources)]

rtl_library = rule(
    doc = "SystemVerilog files, written or generated, each named after its one module or package.",
    implementation = _rtl_library_impl,
    attrs = {
        "deps": attr.label_list(providers = [RtlInfo]),
        "srcs": attr.label_list(allow_files = [".sv"]),
    },
)

_VERILATOR_FLAGS = [
    "--cc",
    "-O3",
    "--assert",
    "--no-timing",
    "--timescale",
    "1ns/1ns",
    # Warnings are the lint test's business: they would stop a model of unfinished work.
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
    "--trace-fst",
    "--trace-structs",
    # VerilatedContext::randReset chooses what registers and RAMs start with.
    "--x-initial",
    "unique",
    "--x-assign",
    "fast",
    # GCC's time grows faster than a function's length.
    "--output-split",
    "4000",
    "--output-split-cfuncs",
    "2000",
    "--output-split-ctrace",
    "2000",
    "--output-groups",
    "0",
    "--quiet",
]

def _verilate_impl(ctx):
    sources = rtl_sources(ctx.attr.deps)
    prefix = "V" + ctx.attr.model
    header = ctx.actions.declare_file("{}/{}.h".format(ctx.label.name, prefix))
    private_headers = ctx.actions.declare_directory(ctx.label.name + "_private")
    cold = ctx.actions.declare_file(ctx.label.name + "_cold.cpp")
    hot = [
        ctx.actions.declare_file("{}_hot{}.cpp".format(ctx.label.name, shard))
        for shard in range(ctx.attr.shards)
    ]

    args = ctx.actions.args()
    args.add(ctx.file._script)
    args.add("--header", header)
    args.add("--private-headers", private_headers.path)
    args.add("--cold", cold)
    args.add_all("--hot", hot)
    args.add_all(["--", ctx.file._verilator, "--top-module", ctx.attr.top, "--prefix", prefix])
    args.add_all(_VERILATOR_FLAGS + ctx.attr.verilator_flags)
    args.add_all(["-G{}={}".format(*parameter) for parameter in ctx.attr.parameters.items()])
    args.add_all(sources)
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = [args],
        inputs = sources + [ctx.file._script, ctx.file._verilator],
        outputs = [header, private_headers, cold] + hot,
        mnemonic = "Verilate",
        progress_message = "Verilating %{label}",
        use_default_shell_env = True,
    )

    # Users see only the header of ports, so a change inside the design does not recompile them.
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    runtime = ctx.attr._runtime[CcInfo]
    internals = cc_common.create_compilation_context(
        headers = depset([private_headers]),
        quote_includes = depset([private_headers.path]),
    )
    objects = [
        cc_common.compile(
            name = ctx.label.name + suffix,
            actions = ctx.actions,
            feature_configuration = features,
            cc_toolchain = toolchain,
            srcs = srcs,
            user_compile_flags = ["-w", "-fno-stack-protector", "-fcf-protection=none"] + copts,
            compilation_contexts = [internals, runtime.compilation_context],
        )[1]
        for suffix, srcs, copts in [("_hot", hot, ctx.attr.copts), ("_cold", [cold], ["-O0"])]
    ]
    library, _ = cc_common.create_linking_context_from_compilation_outputs(
        name = ctx.label.name,
        actions = ctx.actions,
        feature_configuration = features,
        cc_toolchain = toolchain,
        compilation_outputs = cc_common.merge_compilation_outputs(compilation_outputs = objects),
        linking_contexts = [runtime.linking_context],
        disallow_dynamic_library = True,
    )
    ports = cc_common.create_compilation_context(
        headers = depset([header]),
        system_includes = depset([header.dirname]),
    )
    return [
        DefaultInfo(files = depset([header] + objects[0].pic_objects + objects[1].pic_objects)),
        CcInfo(
            compilation_context = cc_common.merge_compilation_contexts(
                compilation_contexts = [ports, runtime.compilation_context],
            ),
            linking_context = library,
        ),
    ]

_verilate = rule(
    implementation = _verilate_impl,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [RtlInfo]),
        "model": attr.string(),
        "parameters": attr.string_dict(),
        "shards": attr.int(),
        "top": attr.string(),
        "verilator_flags": attr.string_list(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_runtime": attr.label(default = "@toolchain//:verilator_runtime"),
        "_script": attr.label(default = "//tools/rtl:verilate.py", allow_single_file = True),
        "_verilator": attr.label(default = "@toolchain//:verilator", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)

def verilated_model(name, top, deps, parameters = {}, model = None, shards = 1, **kwargs):
    """A C++ library that holds the class V<model>, declared in "V<model>.h".

    Assertions are compiled in, and so is FST tracing, which costs nothing until it is turned on.

    Args:
      name: The library's name.
      top: The top module.
      deps: The rtl_library targets that hold it.
      parameters: Values for the top module's parameters.
      model: Names the class, so that a program can hold one module twice. Defaults to `top`.
      shards: How many compiler runs share the code that runs every cycle.
      **kwargs: `copts` for that code, `verilator_flags`, and the attributes common to all rules.
    """
    _verilate(
        name = name,
        top = top,
        deps = deps,
        parameters = {key: str(value) for key, value in parameters.items()},
        model = model or top,
        shards = shards,
        **kwargs
    )
