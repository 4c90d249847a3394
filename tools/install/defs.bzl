"""The installed tree, and the three ways to deliver it: an installer, a .deb and a tarball."""

load("//tools:command.bzl", "command_executable")
load(":library.bzl", "InstalledLibraryInfo")

_TreeInfo = provider(
    doc = "All that is installed.",
    fields = {
        "depends": "The Debian packages that it needs.",
        "files": "Maps each path under the prefix to its File.",
        "version": "Skerry's.",
    },
)

# Bazel's name of a processor, with Debian's and the kernel's.
_ARCHITECTURES = {"aarch64": ("arm64", "aarch64"), "k8": ("amd64", "x86_64")}

# Where /lib is a link to /usr/lib, CMake may find this file by either path.
_CMAKE_CONFIG = """get_filename_component(_skerry_prefix "${{CMAKE_CURRENT_LIST_DIR}}" REALPATH)
get_filename_component(_skerry_prefix "${{_skerry_prefix}}/../../.." ABSOLUTE)
{targets}
unset(_skerry_prefix)
"""

_CMAKE_VERSION = """# A version serves those who ask for it, or for an earlier one with the same first number.
set(PACKAGE_VERSION {version})
if(PACKAGE_FIND_VERSION_MAJOR EQUAL {major} AND PACKAGE_FIND_VERSION VERSION_LESS_EQUAL {version})
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL {version})
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""

def _installed_tree_impl(ctx):
    files = {}
    for target, place in ctx.attr.files.items():
        for file in target.files.to_list():
            files[place + file.basename if place.endswith("/") else place] = file
    libraries = [library[InstalledLibraryInfo] for library in ctx.attr.libraries]
    for library in libraries:
        files |= library.files

    version = ctx.attr.version
    for path, text in {
        "lib/cmake/skerry/skerry-config-version.cmake": _CMAKE_VERSION.format(
            version = version,
            major = version.split(".")[0],
        ),
        "lib/cmake/skerry/skerry-config.cmake": _CMAKE_CONFIG.format(
            targets = "".join([library.cmake for library in libraries]),
        ),
        "share/doc/skerry/debian-packages.txt": "".join(
            [package.split(" ")[0] + "\n" for package in ctx.attr.depends],
        ),
    }.items():
        files[path] = ctx.actions.declare_file("{}/{}".format(ctx.label.name, path))
        ctx.actions.write(files[path], text)
    return [
        DefaultInfo(files = depset(files.values())),
        _TreeInfo(depends = ctx.attr.depends, files = files, version = version),
    ]

installed_tree = rule(
    doc = "The one list of what is installed.",
    implementation = _installed_tree_impl,
    attrs = {
        "depends": attr.string_list(doc = "Debian packages, as in a control file's Depends."),
        "files": attr.label_keyed_string_dict(
            doc = "Each target's path under the prefix, or with a last slash its files' folder.",
            allow_files = True,
        ),
        "libraries": attr.label_list(providers = [InstalledLibraryInfo]),
        "version": attr.string(mandatory = True),
    },
)

def _file_arguments(tree):
    return [word for path, file in tree.files.items() for word in ["--file", file, path]]

def _script_attrs(script):
    return {
        "tree": attr.label(mandatory = True, providers = [_TreeInfo]),
        "_python": attr.label(default = "@toolchain//:python3", allow_single_file = True),
        "_script": attr.label(default = script, allow_single_file = True),
    }

def _installer_impl(ctx):
    command = [ctx.file._python, "-B", ctx.file._script]
    return [command_executable(ctx, command + _file_arguments(ctx.attr.tree[_TreeInfo]), depset())]

installer = rule(
    doc = "A program that copies a tree under the prefix that it is given.",
    implementation = _installer_impl,
    attrs = _script_attrs("//tools/install:install.py"),
    executable = True,
)

def _pack(ctx, file_name, words):
    tree = ctx.attr.tree[_TreeInfo]
    output = ctx.actions.declare_file(file_name)
    words = ["-B", ctx.file._script, output] + words + _file_arguments(tree)
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = [word.path if type(word) == "File" else word for word in words],
        inputs = tree.files.values() + [ctx.file._script],
        outputs = [output],
        progress_message = "Packing " + file_name,
    )
    return [DefaultInfo(files = depset([output]))]

def _debian_package_impl(ctx):
    tree = ctx.attr.tree[_TreeInfo]
    architecture = _ARCHITECTURES[ctx.var["TARGET_CPU"]][0]
    fields = {
        "Package": "skerry",
        "Version": tree.version,
        "Architecture": architecture,
        "Depends": ", ".join(tree.depends),
    } | ctx.attr.fields
    return _pack(
        ctx,
        "skerry_{}_{}.deb".format(tree.version, architecture),
        ["--field={}: {}".format(name, value) for name, value in fields.items()],
    )

debian_package = rule(
    doc = "A .deb that puts a tree under /usr.",
    implementation = _debian_package_impl,
    attrs = _script_attrs("//tools/install:pack.py") | {
        "fields": attr.string_dict(doc = "Those of its control file that the tree does not give."),
    },
)

def _tarball_impl(ctx):
    version = ctx.attr.tree[_TreeInfo].version
    machine = _ARCHITECTURES[ctx.var["TARGET_CPU"]][1]
    return _pack(ctx, "skerry-{}-linux-{}.tar.gz".format(version, machine), [])

tarball = rule(
    doc = "A .tar.gz that holds a tree in a folder of its own name.",
    implementation = _tarball_impl,
    attrs = _script_attrs("//tools/install:pack.py"),
)
