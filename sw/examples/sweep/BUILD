load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(["sweep.cc"])

cc_binary(
    name = "sweep",
    srcs = ["sweep.cc"],
    deps = [
        "//driver",
        "//sw/connect",
    ],
)

lint_package()
