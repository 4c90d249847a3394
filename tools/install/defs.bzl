"""Installs programs and libraries under a prefix, for builds that do not use Bazel."""

load("//tools:command.bzl", "command_executable")

_TreeInfo = provider(
    doc = "A library as it is installed.",
    fields = {
        "files": "Maps each path under the prefix to its File.",
        "name": "Its name for the linker and pkg-config.",
        "objects": "The object files in its archive.",
    },
)

# ${pcfiledir} lets the installed tree be moved.
_PKG_CONFIG = """prefix=${{pcfiledir}}/../..

Name: {name}
Description: {description}
Version: {version}
Requires: {requires}
Cflags: -I${{prefix}}/include/skerry {cflags}
Libs: -L${{prefix}}/lib -l{name} {libs}
"""

def _installed_library_impl(ctx):
    name = ctx.attr.library_name
    linked = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    inputs = linked.linking_context.linker_inputs.to_list()
    elsewhere = [file for other in ctx.attr.requires for file in other[_TreeInfo].objects]
    objects = [
        file
        for linker_input in inputs
        for library in linker_input.libraries
        for file in library.pic_objects
        if file not in elsewhere
    ]

    archive = ctx.actions.declare_file("{}/lib{}.a".format(ctx.label.name, name))
    ctx.actions.run(
        executable = "ar",
        arguments = [ctx.actions.args().add("qcsD", archive).add_all(objects)],
        inputs = objects,
        outputs = [archive],
        use_default_shell_env = True,
    )
    pkg_config = ctx.actions.declare_file("{}/{}.pc".format(ctx.label.name, name))
    ctx.actions.write(pkg_config, _PKG_CONFIG.format(
        name = name,
        description = ctx.attr.description,
        version = ctx.attr.version,
        requires = " ".join([other[_TreeInfo].name for other in ctx.attr.requires]),
        cflags = " ".join(ctx.attr.cflags),
        libs = " ".join([flag for linker_input in inputs for flag in linker_input.user_link_flags]),
    ))

    files = {"lib/" + archive.basename: archive, "lib/pkgconfig/" + pkg_config.basename: pkg_config}
    for dep in ctx.attr.deps:
        for header in dep[CcInfo].compilation_context.direct_public_headers:
            files["include/skerry/" + header.short_path] = header
    return [
        DefaultInfo(files = depset(files.values())),
        _TreeInfo(files = files, name = name, objects = objects),
    ]

installed_library = rule(
    doc = "A static library with its public headers and its pkg-config file.",
    implementation = _installed_library_impl,
    attrs = {
        "cflags": attr.string_list(doc = "What users must compile with."),
        "deps": attr.label_list(
            doc = "Their own `hdrs` become public. The archive also holds all that they depend on.",
            providers = [CcInfo],
        ),
        "description": attr.string(mandatory = True),
        "library_name": attr.string(mandatory = True),
        "requires": attr.label_list(
            doc = "Installed libraries whose code this one uses, and so leaves out.",
            providers = [_TreeInfo],
        ),
        "version": attr.string(mandatory = True),
    },
)

def _installer_impl(ctx):
    files = {"bin/" + program.basename: program for program in ctx.files.programs}
    files |= {"lib/" + library.basename: library for library in ctx.files.shared_libraries}
    for library in ctx.attr.libraries:
        files |= library[_TreeInfo].files
    command = [ctx.file._python, "-B", ctx.file._script]
    for path, file in files.items():
        command += ["--file", file, path]
    return [command_executable(ctx, command, depset())]

installer = rule(
    doc = "A program that copies programs and libraries under the prefix that it is given.",
    implementation = _installer_impl,
    attrs = {
        "libraries": attr.label_list(providers = [_TreeInfo]),
        "programs": attr.label_list(),
        "shared_libraries": attr.label_list(),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = "//tools/install:install.py", allow_single_file = True),
    },
    executable = True,
)
