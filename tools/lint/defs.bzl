"""Lint as cached tests."""

load("//tools:command.bzl", "command_executable", "runfiles_path")
load("//tools/rtl:library.bzl", "RtlInfo", "rtl_sources")

_CompileInfo = provider(doc = "How a C++ target's sources compile.", fields = ["context", "copts"])

def _compile_aspect_impl(target, ctx):
    attrs = ctx.rule.attr
    deps = [target] + attrs.deps + getattr(attrs, "implementation_deps", [])
    return [_CompileInfo(
        context = cc_common.merge_compilation_contexts(
            compilation_contexts = [dep[CcInfo].compilation_context for dep in deps],
        ),
        copts = [copt for copt in attrs.copts if copt.startswith(("-D", "-U", "-ffreestanding"))] +
                ["-D" + define for define in attrs.local_defines],
    )]

_compile_aspect = aspect(implementation = _compile_aspect_impl)

def _clang_tidy_test_impl(ctx):
    info = ctx.attr.target[_CompileInfo]
    context = info.context
    ours = [
        header.short_path
        for header in context.headers.to_list()
        if header.is_source and not header.owner.workspace_name
    ]
    command = [
        ctx.file._clang_tidy,
        "--quiet",
        "--header-filter=^(\\./)?({})$".format("|".join(ours or ["none"])),
        "--config-file",
        ctx.file._config,
        ctx.file.src,
        "--",
        "-std=c17" if ctx.file.src.extension == "c" else "-std=c++20",
        "-iquote.",
    ] + info.copts + ["-D" + define for define in context.defines.to_list()]
    for flag, folders in [("-I", context.includes), ("-isystem", context.system_includes)]:
        command += [flag + runfiles_path(folder) for folder in folders.to_list()]
    return [command_executable(ctx, command, context.headers)]

_clang_tidy_test = rule(
    implementation = _clang_tidy_test_impl,
    attrs = {
        "src": attr.label(allow_single_file = True),
        "target": attr.label(aspects = [_compile_aspect]),
        "_clang_tidy": attr.label(default = "@lint_tools//:bin/clang-tidy", allow_single_file = True),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
    test = True,
)

def _verilator_lint_test_impl(ctx):
    command = [ctx.file._verilator, "--lint-only", "-Wall", "--assert", "--quiet", ctx.file._waivers]

    # Each of the library's modules is a top unless another one instantiates it.
    own = ctx.attr.library[RtlInfo].direct
    for source in rtl_sources([ctx.attr.library]):
        command += [source] if source in own or source.path.endswith("_pkg.sv") else ["-v", source]
    return [command_executable(ctx, command + ["-Wno-MULTITOP"], depset())]

_verilator_lint_test = rule(
    implementation = _verilator_lint_test_impl,
    attrs = {
        "library": attr.label(providers = [RtlInfo]),
        "_verilator": attr.label(default = "@toolchain//:verilator", allow_single_file = True),
        "_waivers": attr.label(default = "//tools/lint:waivers.vlt", allow_single_file = True),
    },
    test = True,
)

def _files_test_impl(ctx):
    programs = runfiles_path(ctx.file._python.dirname)
    command = [ctx.file._python, "-B", ctx.file._script, "--programs", programs]
    command += ["--unbuilt=" + file for file in ctx.attr.unbuilt] + ctx.files.srcs
    imported = [target[PyInfo].transitive_sources for target in ctx.attr.python]
    return [command_executable(ctx, command, depset(ctx.files._settings, transitive = imported))]

_files_test = rule(
    implementation = _files_test_impl,
    attrs = {
        "python": attr.label_list(doc = "Targets that bring what the Python files import."),
        "srcs": attr.label_list(allow_files = True),
        "unbuilt": attr.string_list(doc = "Sources that no target compiles."),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = "//tools/lint:lint_files.py", allow_single_file = True),
        "_settings": attr.label(default = "//tools/lint:linters"),
    },
    test = True,
)

def _owners(kinds):
    """Maps each file in the `srcs` of this package's rules of some kinds to one such rule."""
    return {
        src.removeprefix(":"): rule["name"]
        for rule in native.existing_rules().values()
        if rule["kind"] in kinds
        for src in rule["srcs"]
    }

def lint_package(name = "lint"):
    """Lints every file of the calling package. It comes last in each BUILD file.

    Args:
      name: The test suite that runs these tests alone.
    """

    # Below the root lie Bazel's outputs. //tools/lint:coverage_test looks after its other folders.
    files = native.glob(["**"] if native.package_name() else ["*", ".ci/*"], exclude = ["**/*.md"])
    cc_owners = _owners(["cc_binary", "cc_library", "cc_test"])
    rtl_owners = _owners(["rtl_library"])
    python_targets = depset(_owners(["py_binary", "py_library"]).values()).to_list()
    common = dict(size = "small", timeout = "moderate", tags = ["lint"], testonly = True)

    for file in files:
        if file.endswith((".c", ".cc")) and file in cc_owners:
            _clang_tidy_test(name = file + "_tidy", src = file, target = cc_owners[file], **common)
    for library in depset(rtl_owners.values()).to_list():
        _verilator_lint_test(name = library + "_verilator_lint", library = library, **common)

    _files_test(
        name = name + "_files",
        srcs = [":" + file for file in files],
        python = python_targets,
        unbuilt = [
            file
            for file in files
            if file.endswith((".c", ".cc", ".sv")) and file not in cc_owners and file not in rtl_owners
        ],
        **common
    )
    native.test_suite(name = name, tags = ["lint"])
