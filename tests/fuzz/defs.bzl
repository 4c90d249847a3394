"""Fuzzers for libFuzzer, compiled by GCC. Only the sources that a fuzzer names are built again."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "use_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:instrument.bzl", "compile_again", "deps_of", "link_over")

_SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"]

_FLAGS = _SANITIZERS + [
    "-fno-sanitize-recover=all",
    "-fno-sanitize=vptr",  # Its cache makes coverage depend on earlier inputs.
    "-fsanitize-coverage=trace-pc,trace-cmp",
    "-D_GLIBCXX_ASSERTIONS",  # A span's bounds may be tighter than its allocation's.
    "-Og",
    "-g1",
    "-w",  # The plain build has given its warnings, and sanitizers add false ones.
]

_ObjectsInfo = provider(doc = "Instrumented code of a target and its deps.", fields = ["by_path"])

# Bazel runs only those of these actions that some fuzzer asks for.
def _instrument_impl(target, ctx):
    by_path = {}
    for dep in deps_of(ctx):
        by_path.update(dep[_ObjectsInfo].by_path)
    for file in ctx.rule.files.srcs if ctx.rule.kind == "cc_library" else []:
        if file.is_source and file.extension == "cc":
            name = "{}.fuzz/{}".format(target.label.name, file.dirname)
            by_path[file.path] = compile_again(target, ctx, name, [file], _FLAGS)[0]
    return [_ObjectsInfo(by_path = by_path)]

_instrument = aspect(
    implementation = _instrument_impl,
    attr_aspects = ["deps", "implementation_deps"],
    attrs = {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")},
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def _fuzzer_impl(ctx):
    by_path = ctx.attr.harness[_ObjectsInfo].by_path
    for path in ctx.attr.instrument:
        if path not in by_path:
            fail("{} is in no library beneath {}".format(path, ctx.attr.harness.label))

    objects = depset([by_path[path] for path in ctx.attr.instrument])
    libraries = [ctx.attr.harness[CcInfo].linking_context]
    program = link_over(ctx, ctx.label.name, objects, libraries, _SANITIZERS)
    return [DefaultInfo(executable = program, runfiles = ctx.runfiles(ctx.files.data))]

_fuzzer = rule(
    implementation = _fuzzer_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "harness": attr.label(aspects = [_instrument], mandatory = True),
        "instrument": attr.string_list(mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    executable = True,
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def fuzzer(name, instrument, deps, runs, data = []):
    """Makes the fuzzer NAME of NAME.cc, and NAME_test, which tries the same inputs every time.

    Args:
      name: The fuzzer.
      instrument: Paths of the sources to compile with sanitizers and coverage.
      deps: The libraries that NAME.cc uses.
      runs: How many inputs the test tries.
      data: Files that its seeds are read from.
    """
    cc_library(
        name = name + "_harness",
        srcs = [name + ".cc"],
        copts = ["-O0"],
        deps = deps + [":engine"],
        alwayslink = True,
    )
    _fuzzer(name = name, data = data, harness = name + "_harness", instrument = instrument)

    # buildifier: disable=native-sh-test
    native.sh_test(
        name = name + "_test",
        size = "small",
        timeout = "moderate",
        srcs = [name],
        args = ["-seed=1", "-runs={}".format(runs)],
    )
