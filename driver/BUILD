load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "result",
    hdrs = ["result.h"],
)

cc_library(
    name = "bus",
    hdrs = ["bus.h"],
    deps = [":result"],
)

lint_package()
