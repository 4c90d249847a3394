load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = [
    "//sw/cli:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "reader",
    srcs = [
        "format.h",
        "input.cc",
        "input.h",
        "link.cc",
        "pcap.cc",
        "pcapng.cc",
        "reader.cc",
    ],
    hdrs = [
        "link.h",
        "reader.h",
    ],
    deps = [
        ":headers",
        "//driver:result",
        "@system//:fmt",
        "@system//:pcap",
        "@system//:zlib",
    ],
)

cc_library(
    name = "headers",
    srcs = ["headers.cc"],
    hdrs = ["headers.h"],
    deps = [
        "//sim/timeline:packet",
        "@system//:fmt",
    ],
)

cc_test(
    name = "reader_test",
    size = "small",
    srcs = ["reader_test.cc"],
    deps = [
        ":reader",
        "//tests/support:main",
    ],
)

lint_package()
