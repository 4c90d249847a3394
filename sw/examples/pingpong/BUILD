load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//sw/firmware:defs.bzl", "skerry_firmware")
load("//tools/lint:defs.bzl", "lint_package")

cc_library(
    name = "state",
    hdrs = ["state.h"],
)

skerry_firmware(
    name = "pingpong",
    srcs = ["pingpong.c"],
    visibility = ["//tests/congestion:__pkg__"],
    deps = [":state"],
)

# `skerry demo pingpong` and `skerry bench cores` run it.
cc_library(
    name = "player",
    srcs = ["player.cc"],
    hdrs = ["player.h"],
    visibility = ["//sw/cli:__subpackages__"],
    deps = [
        ":pingpong_embedded",
        ":state",
        "//driver",
    ],
)

cc_test(
    name = "player_test",
    size = "small",
    timeout = "moderate",
    srcs = ["player_test.cc"],
    deps = [
        ":player",
        "//tests/support:main",
        "//tests/support:must",
        "//tests/support:two_nics",
    ],
)

lint_package()
