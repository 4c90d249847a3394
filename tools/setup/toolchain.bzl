"""Makes the conda-forge environment that tools/bazel installed into the repository @toolchain."""

_PROGRAMS = ["buildifier", "mypy", "python3", "ruff", "verilator", "yosys"]

def _conda_toolchain_impl(ctx):
    root = ctx.getenv("SKERRY_TOOLCHAIN")
    if not root:
        fail("run Bazel through tools/bazel, which installs the toolchain")

    # The folder's name holds a digest of the pins, so a new pin invalidates cached actions.
    for program in _PROGRAMS:
        ctx.file("bin/" + program, """#!/bin/sh
PATH='{root}/bin':$PATH exec '{root}/bin/{program}' "$@"
""".format(root = root, program = program))
    ctx.symlink(root + "/share/verilator/include", "verilator/include")
    ctx.symlink(Label("//tools/setup:toolchain.BUILD"), "BUILD")

conda_toolchain = repository_rule(implementation = _conda_toolchain_impl)
