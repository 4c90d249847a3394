load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

PUBLIC_HEADERS = [
    "group.h",
    "layout.h",
    "types.h",
]

cc_library(
    name = "internal",
    srcs = glob([
        "*.cc",
        "internal/*.cc",
    ]),
    hdrs = PUBLIC_HEADERS + glob(["internal/*.h"]),
    visibility = ["//tests/onesided:__pkg__"],
    deps = [
        "//driver",
        "//driver:result",
        "//sw/meeting",
        "@system//:threads",
    ],
)

cc_library(
    name = "onesided",
    hdrs = PUBLIC_HEADERS,
    visibility = ["//visibility:public"],
    deps = [":internal"],
)

lint_package()
