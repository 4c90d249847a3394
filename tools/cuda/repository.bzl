"""Looks for nvcc and its runtime library, which are never installed for us."""

# Under the folder above nvcc's: NVIDIA's layouts, conda-forge's and Debian's.
_LIBRARY_FOLDERS = ["lib64", "lib", "targets/x86_64-linux/lib", "lib/x86_64-linux-gnu"]
_RUNTIME = "libcudart_static.a"
_BUILD = """filegroup(
    name = "runtime",
    srcs = glob(["*.a"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _find(ctx):
    chosen = ctx.getenv("SKERRY_NVCC")
    if chosen == "none":
        return None
    for candidate in [chosen] if chosen else [ctx.which("nvcc"), "/usr/local/cuda/bin/nvcc"]:
        if candidate and "c++20" in ctx.execute([candidate, "--help"]).stdout:
            return ctx.path(candidate).realpath
    if chosen:
        fail("SKERRY_NVCC is {}, which is no nvcc that knows C++20".format(chosen))
    return None

def _copy_runtime(ctx, nvcc):
    """Says whether there was one to copy: some installations have the compiler alone."""
    for folder in _LIBRARY_FOLDERS:
        archive = nvcc.dirname.dirname.get_child(folder, _RUNTIME)
        if ctx.execute(["cp", archive, _RUNTIME]).return_code == 0:
            return True
    return False

def _nvcc_repository_impl(ctx):
    nvcc = _find(ctx)
    ctx.file("BUILD", _BUILD)
    ctx.file("nvcc.bzl", "NVCC = {}\nVERSION = {}\nCAN_LINK = {}\n".format(
        repr(str(nvcc) if nvcc else None),
        repr(ctx.execute([nvcc, "--version"]).stdout if nvcc else None),
        _copy_runtime(ctx, nvcc) if nvcc else False,
    ))

nvcc_repository = repository_rule(implementation = _nvcc_repository_impl, local = True)
