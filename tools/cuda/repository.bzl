"""Looks for nvcc, which is never installed for us."""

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

def _nvcc_repository_impl(ctx):
    nvcc = _find(ctx)
    ctx.file("BUILD")
    ctx.file("nvcc.bzl", "NVCC = {}\nVERSION = {}\nLIBRARIES = {}\n".format(
        repr(str(nvcc) if nvcc else None),
        repr(ctx.execute([nvcc, "--version"]).stdout if nvcc else None),
        repr(str(nvcc.dirname.dirname.get_child("lib64")) if nvcc else None),
    ))

nvcc_repository = repository_rule(implementation = _nvcc_repository_impl, local = True)
