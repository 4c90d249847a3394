"""SystemVerilog libraries."""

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
