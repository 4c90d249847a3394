load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "main",
    srcs = ["main.cc"],
    deps = [
        "@system//:gmock",
        "@system//:gtest",
    ],
    alwayslink = True,
)

lint_package()
