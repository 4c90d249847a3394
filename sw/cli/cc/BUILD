load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "cc",
    srcs = [
        "cc.cc",
        "report.cc",
        "report.h",
        "settings.cc",
        "settings.h",
    ],
    hdrs = ["cc.h"],
    # Optimising the JSON library takes long and gains nothing.
    copts = ["-O0"],
    deps = [
        "//driver:internal",
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:output",
        "@system//:fmt",
        "@system//:json",
    ],
)

lint_package()
