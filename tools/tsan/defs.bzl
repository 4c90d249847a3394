"""Runs a C++ test under ThreadSanitizer, without a second build of the Verilated model."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "use_cpp_toolchain")
load("//tools:command.bzl", "command_executable")
load("//tools:instrument.bzl", "compile_again", "deps_of", "link_over")

# ThreadSanitizer ignores fences, and says so. The driver's are for the device.
_FLAGS = ["-fsanitize=thread", "-Wno-tsan", "-O1", "-g1"]

# The sanitizer sees a mutex in plain code too, but no atomic. So of these folders it needs only
# what threads share without a mutex: the driver's data path, and the simulator's own lock and DMA.
_PLAIN_FOLDERS = ("driver/", "sim/", "tests/support/")
_WATCHED_IN_THEM = [
    "driver/internal/completion_ring.cc",
    "driver/internal/queue_pair_core.cc",
    "driver/internal/shared_receives.cc",
    "driver/internal/work_queues.cc",
    "sim/host/iommu.cc",
    "sim/runner.cc",
]

_ObjectsInfo = provider(doc = "The instrumented code of a target and its deps.", fields = ["objects"])
_LinkInfo = provider(doc = "What a test links with.", fields = ["contexts"])

def _is_watched(file):
    ours = file.is_source and not file.owner.workspace_name and file.extension == "cc"
    return ours and (not file.path.startswith(_PLAIN_FOLDERS) or file.path in _WATCHED_IN_THEM)

def _instrument_impl(target, ctx):
    deps = deps_of(ctx)
    objects = []

    # The linker takes the plain code of an alwayslink library in any case.
    if ctx.rule.kind in ["cc_library", "cc_test"] and not getattr(ctx.rule.attr, "alwayslink", False):
        srcs = [file for file in ctx.rule.files.srcs if _is_watched(file)]
        if srcs:
            objects = compile_again(target, ctx, target.label.name + ".tsan", srcs, _FLAGS)
    inherited = [dep[_ObjectsInfo].objects for dep in deps if _ObjectsInfo in dep]
    result = [_ObjectsInfo(objects = depset(objects, transitive = inherited))]
    if ctx.rule.kind == "cc_test":
        result.append(_LinkInfo(contexts = [dep[CcInfo].linking_context for dep in deps]))
    return result

_instrument = aspect(
    implementation = _instrument_impl,
    attr_aspects = ["deps", "implementation_deps"],
    attrs = {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")},
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def _tsan_test_impl(ctx):
    objects = ctx.attr.test[_ObjectsInfo].objects
    libraries = ctx.attr.test[_LinkInfo].contexts
    program = link_over(ctx, ctx.label.name + ".bin", objects, libraries, ["-fsanitize=thread"])
    files = depset(ctx.files.data + ctx.files._suppressions)
    return [command_executable(ctx, [ctx.file._run, program], files)]

_tsan_test = rule(
    implementation = _tsan_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "test": attr.label(aspects = [_instrument], mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_run": attr.label(allow_single_file = True, default = ":run.sh"),
        "_suppressions": attr.label(allow_single_file = True, default = ":suppressions.txt"),
    },
    fragments = ["cpp"],
    test = True,
    toolchains = use_cpp_toolchain(),
)

def tsan_test(name, test, **kwargs):
    """Builds a cc_test and our code beneath it again, instrumented. The first data race fails it.

    Args:
      name: The new test.
      test: The cc_test.
      **kwargs: `data`, and what every test takes, such as `args` and `size`.
    """
    _tsan_test(name = name, test = test, **kwargs)
