load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = [
    "//sim:__subpackages__",
    "//tests/fuzz:__pkg__",
])

cc_library(
    name = "recording",
    srcs = [
        "file.cc",
        "pin_digest.cc",
        "reader.cc",
        "recorder.cc",
        "records.cc",
        "script.cc",
    ],
    hdrs = [
        "codec.h",
        "file.h",
        "pin_digest.h",
        "reader.h",
        "recorder.h",
        "records.h",
        "script.h",
    ],
    deps = [
        "//driver:address",
        "//driver:bus",
        "//driver:result",
        "//sim:events",
        "//sim:identity",
        "//sim:options",
        "//sim/base:picos",
        "//sim/nic:pins",
        "//sim/setup:defaults",
        "//sim/setup:flaws",
        "@system//:lz4",
        "@system//:zlib",
    ],
)

cc_test(
    name = "records_test",
    size = "small",
    srcs = ["records_test.cc"],
    deps = [
        ":recording",
        "//tests/support:main",
    ],
)

lint_package()
