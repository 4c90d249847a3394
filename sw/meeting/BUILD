load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

# How two hosts find each other over TCP and talk. Its headers are not installed.
cc_library(
    name = "meeting",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//sw:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//driver:internal"],
)

lint_package()
