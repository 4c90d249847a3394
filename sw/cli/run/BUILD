load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "job",
    srcs = [
        "job.cc",
        "keeper.cc",
        "keeper.h",
        "orphans.cc",
        "orphans.h",
    ],
    hdrs = ["job.h"],
    deps = [
        "//driver:internal",
        "//sw/cli/base:errors",
        "//sw/cli/serve:signal_file",
    ],
)

cc_library(
    name = "run",
    srcs = [
        "attach.cc",
        "attach.h",
        "kernel_files.cc",
        "kernel_files.h",
        "preload.cc",
        "preload.h",
        "run.cc",
        "stacks.cc",
        "stacks.h",
        "stall_watch.cc",
        "stall_watch.h",
    ],
    hdrs = ["run.h"],
    deps = [
        ":job",
        "//driver:internal",
        "//driver/status:internal",
        "//hw/abi",
        "//sim/setup:defaults",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:output",
        "//sw/cli/base:stats",
        "//sw/cli/serve:served_fabric",
        "//sw/cli/serve:summary",
        "@system//:fmt",
    ],
)

lint_package()
