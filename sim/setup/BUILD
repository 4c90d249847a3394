load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sim:__subpackages__"])

cc_library(
    name = "defaults",
    srcs = ["defaults.cc"],
    hdrs = ["defaults.h"],
    visibility = [
        "//sim:__subpackages__",
        "//sw/cli/run:__pkg__",
        "//sw/cli/traffic:__pkg__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//sim:identity",
        "//sim:options",
    ],
)

cc_library(
    name = "topology",
    srcs = ["topology.cc"],
    hdrs = ["topology.h"],
    deps = [
        ":defaults",
        "//driver:address",
        "//sim:identity",
        "//sim:options",
    ],
)

cc_library(
    name = "flaws",
    srcs = ["flaws.cc"],
    hdrs = ["flaws.h"],
    copts = ["-O0"],  # As for all that runs once: optimising takes long and gains nothing.
    visibility = [
        "//sim:__subpackages__",
        "//sw/cli/base:__pkg__",
        "//sw/cli/traffic:__pkg__",
    ],
    deps = [
        ":defaults",
        ":topology",
        "//driver:result",
        "//hw/abi",
        "//sim:options",
        "//sim/base:picos",
    ],
)

cc_library(
    name = "reader",
    srcs = ["reader.cc"],
    hdrs = ["reader.h"],
    copts = ["-O0"],
    deps = [
        ":flaws",
        ":toml",
        "//driver:address",
        "//driver:result",
        "//sim:options",
    ],
)

cc_library(
    name = "toml",
    srcs = ["toml.cc"],
    hdrs = ["toml.h"],
    copts = ["-O0"],
    local_defines = [
        "TOML_HEADER_ONLY=0",
        "TOML_SHARED_LIB=1",
    ],
    deps = [
        "//driver:result",
        "@system//:toml",
    ],
)

lint_package()
