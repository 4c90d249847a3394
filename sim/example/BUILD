load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

# It checks its own result, so it is a test. `tools/bazel run` runs it too.
cc_test(
    name = "virtual_platform",
    size = "small",
    srcs = [
        "computer.h",
        "memory.h",
        "virtual_platform.cc",
    ],
    deps = [
        "//driver",
        "//driver:bus",
        "//sim/nic",
        "@system//:systemc",
    ],
)

exports_files([
    "cluster.toml",
    "dumbbell.toml",
    "leaf-spine.toml",
])

lint_package()
