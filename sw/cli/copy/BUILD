load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "copy",
    srcs = ["copy.cc"],
    hdrs = ["copy.h"],
    deps = [
        ":between_hosts",
        ":channel",
        ":files",
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:json",
        "//sw/cli/base:output",
        "//sw/cli/base:testbed",
        "//sw/cli/hosts",
    ],
)

cc_library(
    name = "between_hosts",
    srcs = ["between_hosts.cc"],
    hdrs = ["between_hosts.h"],
    deps = [
        ":files",
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/hosts",
        "@system//:zlib",
    ],
)

cc_library(
    name = "channel",
    srcs = ["channel.cc"],
    hdrs = ["channel.h"],
    deps = [
        "//driver",
        "//sw/cli/base:errors",
        "//sw/cli/base:testbed",
    ],
)

cc_library(
    name = "files",
    srcs = ["files.cc"],
    hdrs = ["files.h"],
    deps = [
        "//driver:result",
        "//sw/cli/base:errors",
        "//sw/cli/base:paths",
        "//sw/cli/base:signals",
    ],
)

py_test(
    name = "copy_test",
    size = "small",
    timeout = "eternal",
    srcs = ["copy_test.py"],
    deps = ["//sw/cli/testing:command"],
)

lint_package()
