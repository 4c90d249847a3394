"""Helps a rule to make a test, or a program, out of one command."""

def runfiles_path(path):
    """Translates a path in the execution root to the same file's path among the runfiles."""
    parts = path.split("/")
    if parts[0] == "bazel-out":
        parts = parts[3:]
    if parts[:1] == ["external"]:
        parts[0] = ".."
    return "/".join(parts) or "."

def command_executable(ctx, command, files):
    """Returns the DefaultInfo of an executable that runs a command, with any further arguments.

    Args:
      ctx: The rule's context.
      command: Its words: strings and Files.
      files: A depset of what it reads besides the Files among its words.
    """
    words = [word.short_path if type(word) == "File" else word for word in command]
    quoted = ["'{}'".format(word.replace("'", "'\\''")) for word in words]
    script = ctx.actions.declare_file(ctx.label.name + ".run")
    ctx.actions.write(script, '#!/bin/sh\nexec {} "$@"\n'.format(" ".join(quoted)), True)
    return DefaultInfo(
        executable = script,
        runfiles = ctx.runfiles([word for word in command if type(word) == "File"], files),
    )
