"""Helps a rule to build some sources again with other flags, and link them over the plain ones."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

def _tools(ctx):
    toolchain = find_cpp_toolchain(ctx)
    return dict(
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
    )

def deps_of(ctx):
    """Returns both kinds of dependency of the target that an aspect visits."""
    attrs = ctx.rule.attr
    return getattr(attrs, "deps", []) + getattr(attrs, "implementation_deps", [])

def compile_again(target, ctx, name, srcs, flags):
    """Compiles sources of the C++ target that an aspect visits, and returns their objects.

    Args:
      target: That target.
      ctx: The aspect's context.
      name: Names the folder of the objects.
      srcs: Some of the target's sources.
      flags: They follow the target's own.

    Returns:
      A list of Files.
    """
    _, outputs = cc_common.compile(
        name = name,
        srcs = srcs,
        compilation_contexts = [each[CcInfo].compilation_context for each in [target] + deps_of(ctx)],
        local_defines = ctx.rule.attr.local_defines,
        user_compile_flags = ctx.rule.attr.copts + flags,
        **_tools(ctx)
    )
    return outputs.pic_objects

def link_over(ctx, name, objects, libraries, flags):
    """Links a program. The objects come first, so the libraries supply only what is still undefined.

    Args:
      ctx: The rule's context.
      name: The program's.
      objects: A depset of what compile_again gave.
      libraries: The linking contexts of the plain build.
      flags: For the linker.

    Returns:
      The program's File.
    """
    return cc_common.link(
        name = name,
        compilation_outputs = cc_common.create_compilation_outputs(pic_objects = objects),
        linking_contexts = libraries,
        user_link_flags = flags,
        **_tools(ctx)
    ).executable
