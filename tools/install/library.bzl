"""A library as builds without Bazel use it."""

InstalledLibraryInfo = provider(
    doc = "A library as it is installed.",
    fields = {
        "cmake": "The commands that declare its CMake target.",
        "cmake_target": "That target's name.",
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

_CMAKE_TARGET = """
# {description}
if(NOT TARGET {target})
  add_library({target} STATIC IMPORTED)
  set_target_properties({target} PROPERTIES
    IMPORTED_LOCATION "${{_skerry_prefix}}/lib/lib{name}.a"
    IMPORTED_LINK_INTERFACE_LANGUAGES CXX
    INTERFACE_INCLUDE_DIRECTORIES "${{_skerry_prefix}}/include/skerry"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS "{cflags}"
    INTERFACE_LINK_LIBRARIES "{libs}")
endif()
"""

def _installed_library_impl(ctx):
    name = ctx.attr.library_name
    required = [other[InstalledLibraryInfo] for other in ctx.attr.requires]
    linked = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    inputs = linked.linking_context.linker_inputs.to_list()
    libs = [flag for linker_input in inputs for flag in linker_input.user_link_flags]
    elsewhere = [file for other in required for file in other.objects]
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
        requires = " ".join([other.name for other in required]),
        cflags = " ".join(ctx.attr.cflags),
        libs = " ".join(libs),
    ))
    cmake = _CMAKE_TARGET.format(
        name = name,
        description = ctx.attr.description,
        target = ctx.attr.cmake_target,
        cflags = ";".join(ctx.attr.cflags),
        libs = ";".join([other.cmake_target for other in required] + libs),
    )

    files = {"lib/" + archive.basename: archive, "lib/pkgconfig/" + pkg_config.basename: pkg_config}
    for dep in ctx.attr.deps:
        for header in dep[CcInfo].compilation_context.direct_public_headers:
            files["include/skerry/" + header.short_path] = header
    return [
        DefaultInfo(files = depset(files.values())),
        InstalledLibraryInfo(
            cmake = cmake,
            cmake_target = ctx.attr.cmake_target,
            files = files,
            name = name,
            objects = objects,
        ),
    ]

installed_library = rule(
    doc = "A static library with its public headers, its pkg-config file and its CMake target.",
    implementation = _installed_library_impl,
    attrs = {
        "cflags": attr.string_list(doc = "What users must compile with."),
        "cmake_target": attr.string(mandatory = True),
        "deps": attr.label_list(
            doc = "Their own `hdrs` become public. The archive also holds all that they depend on.",
            providers = [CcInfo],
        ),
        "description": attr.string(mandatory = True),
        "library_name": attr.string(mandatory = True),
        "requires": attr.label_list(
            doc = "Installed libraries whose code this one uses, and so leaves out.",
            providers = [InstalledLibraryInfo],
        ),
        "version": attr.string(mandatory = True),
    },
)
