"""Runs a Python generator as a build step."""

def py_generate(name, main, outs, srcs = [], args = ["$(OUTS)"], **kwargs):
    """Makes `outs` by running `main`, which imports from the repository's root.

    Args:
      name: The step's name.
      main: The script.
      outs: The files that it writes.
      srcs: The modules and data that it reads.
      args: Its arguments, in which $(location FILE) expands. By default, the paths of `outs`.
      **kwargs: The attributes common to all rules.
    """
    native.genrule(
        name = name,
        srcs = [main, "@toolchain//:python3"] + [src for src in srcs if src != main],
        outs = outs,
        cmd = "PYTHONPATH=. $(location @toolchain//:python3) -B -P $(location {}) {}".format(
            main,
            " ".join(args),
        ),
        **kwargs
    )
