"""Names the RTL that a simulator holds."""

def rtl_name(name, rtl, parameters = "", **kwargs):
    """Makes <name>.cc, which defines the kRtlName of engine.h: a digest of the RTL's sources.

    Args:
      name: The step's name.
      rtl: The rtl_library of the top module.
      parameters: What else makes this model differ from others of the same sources.
      **kwargs: The attributes common to all rules.
    """
    digest = "(sha256sum $(SRCS) | cut -c-64 | sort; echo '{}') | sha256sum | cut -c-16"
    source = r'#include "sim/nic/engine.h"\nconst char* const skerry::sim::kRtlName = "%s";\n'
    native.genrule(
        name = name,
        srcs = [rtl],
        outs = [name + ".cc"],
        cmd = "printf '{}' $$({}) > $@".format(source, digest.format(parameters)),
        **kwargs
    )
