"""The external repositories. None is downloaded: tools/bazel has installed what they need."""

load("//tools/cuda:repository.bzl", "nvcc_repository")

_PROGRAMS = ["buildifier", "mypy", "python3", "ruff", "verilator", "yosys", "yosys-abc"]

def _wrap_programs(ctx, variable, programs):
    """Writes a script under bin/ for some programs of the environment that a variable names."""
    root = ctx.getenv(variable)
    if not root:
        fail("run Bazel through tools/bazel, which installs the toolchain")

    # The folder's name holds a digest of the pins, so a new pin invalidates cached actions.
    for program in programs:
        ctx.file("bin/" + program, """#!/bin/sh
PATH='{root}/bin':$PATH exec '{root}/bin/{program}' "$@"
""".format(root = root, program = program))
    return root

def _conda_toolchain_impl(ctx):
    root = _wrap_programs(ctx, "SKERRY_TOOLCHAIN", _PROGRAMS)
    ctx.symlink(root + "/share/verilator/include", "verilator/include")
    ctx.symlink(Label("//tools/setup:toolchain.BUILD"), "BUILD")

_conda_toolchain = repository_rule(implementation = _conda_toolchain_impl)

def _lint_tools_impl(ctx):
    _wrap_programs(ctx, "SKERRY_LINT_TOOLS", ["clang-tidy"])
    ctx.file("BUILD", 'exports_files(["bin/clang-tidy"])')

_lint_tools = repository_rule(implementation = _lint_tools_impl)

def _one_file_impl(ctx):
    ctx.symlink(ctx.attr.src, ctx.attr.path)
    build_file = ctx.path(ctx.attr.path).dirname.get_child("BUILD")
    if not build_file.exists:
        ctx.file(build_file)

_one_file = repository_rule(
    implementation = _one_file_impl,
    attrs = {"path": attr.string(), "src": attr.label()},
)

# buildifier: disable=unnamed-macro
def skerry_repositories():
    """Declares them all, from WORKSPACE."""
    _conda_toolchain(name = "toolchain")
    _lint_tools(name = "lint_tools")
    nvcc_repository(name = "nvcc")
    _one_file(name = "system", path = "BUILD", src = "//tools/setup:system.BUILD")

    # Stand-ins for the repositories that Bazel's built-in packages would download.
    for name, path in [
        ("bazel_skylib", "bzl_library.bzl"),
        ("rules_cc", "cc/defs.bzl"),
        ("rules_python", "python/defs.bzl"),
    ]:
        _one_file(name = name, path = path, src = "//tools/setup:{}.bzl".format(name))
