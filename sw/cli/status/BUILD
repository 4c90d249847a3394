load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "status",
    srcs = [
        "json.cc",
        "json.h",
        "status.cc",
    ],
    hdrs = ["status.h"],
    # Optimising the JSON library takes long and gains nothing.
    copts = ["-O0"],
    deps = [
        "//driver:result",
        "//driver/status",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "@system//:fmt",
        "@system//:json",
    ],
)

lint_package()
