load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_testonly = True)

cc_library(
    name = "peer",
    srcs = ["peer.cc"],
    hdrs = ["peer.h"],
    copts = ["-O0"],
    visibility = ["//tests/daemon:__pkg__"],
    deps = [
        "//driver:internal",
        "//tests/support:must",
    ],
)

cc_test(
    name = "fabric_test",
    size = "medium",
    srcs = ["fabric_test.cc"],
    tags = ["sanitized"],
    deps = [
        ":peer",
        "//driver:internal",
        "//sim:fabric",
        "//tests/support:main",
    ],
)

lint_package()
