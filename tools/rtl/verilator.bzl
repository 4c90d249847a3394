"""Verilated models, and tests of them."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load(":library.bzl", "RtlInfo", "rtl_sources")

_FRONT_END_FLAGS = [
    "--quiet",
    "--no-timing",
    "--timescale",
    "1ns/1ns",
    # Warnings are the lint test's business: they would stop a model of unfinished work.
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
]

_MODEL_FLAGS = [
    "--cc",
    "-O3",
    "--assert",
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
]

def _run_verilator(ctx, script_args, flags, outputs):
    """Runs the rule's script, which takes Verilator's command line after its own arguments."""
    sources = rtl_sources(ctx.attr.deps)
    command = ctx.actions.args()
    command.add_all([ctx.file._verilator, "--top-module", ctx.attr.top] + _FRONT_END_FLAGS + flags)
    command.add_all(["-G{}={}".format(*parameter) for parameter in ctx.attr.parameters.items()])
    command.add_all(sources)
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = [ctx.file._script.path, script_args, "--", command],
        inputs = sources + [ctx.file._script, ctx.file._verilator],
        outputs = outputs,
        mnemonic = "Verilate",
        progress_message = "Verilating %{label}",
        use_default_shell_env = True,
    )

_DESIGN_ATTRS = {
    "deps": attr.label_list(providers = [RtlInfo]),
    "parameters": attr.string_dict(),
    "top": attr.string(),
    "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
    "_verilator": attr.label(default = "@toolchain//:verilator", allow_single_file = True),
}

def _as_strings(parameters):
    return {key: str(value) for key, value in parameters.items()}

def _verilate_impl(ctx):
    prefix = "V" + ctx.attr.model
    header = ctx.actions.declare_file("{}/{}.h".format(ctx.label.name, prefix))
    private_headers = ctx.actions.declare_directory(ctx.label.name + "_private")
    cold = ctx.actions.declare_file(ctx.label.name + "_cold.cpp")
    hot = [
        ctx.actions.declare_file("{}_hot{}.cpp".format(ctx.label.name, shard))
        for shard in range(ctx.attr.shards)
    ]

    args = ctx.actions.args()
    args.add("--header", header)
    args.add("--private-headers", private_headers.path)
    args.add("--cold", cold)
    args.add_all("--hot", hot)
    if ctx.attr.inputs_change_before:
        args.add("--inputs-change-before", ctx.attr.inputs_change_before)
    flags = _MODEL_FLAGS + ["--prefix", prefix] + ctx.attr.verilator_flags
    _run_verilator(ctx, args, flags, [header, private_headers, cold] + hot)

    # Users see only the header of ports, so a change inside the design does not recompile them.
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    runtime = ctx.attr.runtime[CcInfo]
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
    attrs = _DESIGN_ATTRS | {
        "copts": attr.string_list(),
        "inputs_change_before": attr.string(),
        "model": attr.string(),
        "runtime": attr.label(),
        "shards": attr.int(),
        "verilator_flags": attr.string_list(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_script": attr.label(default = "//tools/rtl:verilate.py", allow_single_file = True),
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
        `inputs_change_before` names a clock that is low whenever another input changes.
    """
    _verilate(
        name = name,
        top = top,
        deps = deps,
        parameters = _as_strings(parameters),
        model = model or top,
        shards = shards,
        runtime = select({
            "//tools/coverage:on": "//tools/coverage:save",
            "//conditions:default": "@toolchain//:verilator_runtime",
        }),
        verilator_flags = kwargs.pop("verilator_flags", []) + select({
            "//tools/coverage:on": ["--coverage-line"],
            "//conditions:default": [],
        }),
        **kwargs
    )

def _bench_header_impl(ctx):
    header = ctx.actions.declare_file("{}/{}_bench.h".format(ctx.label.name, ctx.attr.top))
    args = ctx.actions.args().add("--model", "V" + ctx.attr.top).add("--output", header)
    _run_verilator(ctx, args, [], [header])
    return [
        DefaultInfo(files = depset([header])),
        CcInfo(compilation_context = cc_common.create_compilation_context(
            headers = depset([header]),
            system_includes = depset([header.dirname]),
        )),
    ]

_bench_header = rule(
    implementation = _bench_header_impl,
    attrs = _DESIGN_ATTRS | {
        "_script": attr.label(default = "//tools/rtl:bench_header.py", allow_single_file = True),
    },
)

def rtl_test(name, top, rtl, srcs = None, parameters = {}, deps = [], size = "small", **kwargs):
    """A GoogleTest bench for one block. Its sources include "<top>_bench.h".

    Args:
      name: The test's name.
      top: The module under test.
      rtl: The rtl_library targets that hold it.
      srcs: The bench. Defaults to the file <name>.cc.
      parameters: Values for the module's parameters.
      deps: Further C++ libraries.
      size: As for every test.
      **kwargs: Passed to cc_test.
    """
    design = dict(top = top, deps = rtl, parameters = _as_strings(parameters), testonly = True)

    # A block's test runs for less time than optimising its model would take.
    verilated_model(name = name + "_model", copts = ["-Og"], **design)
    _bench_header(name = name + "_header", **design)
    cc_test(
        name = name,
        size = size,
        srcs = srcs or [name + ".cc"],
        deps = deps + [name + "_header", name + "_model", "//hw/testing", "//tests/support:main"],
        **kwargs
    )
