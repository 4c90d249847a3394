load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")
load(":defs.bzl", "tsan_test")

exports_files([
    "run.sh",
    "suppressions.txt",
])

# buildifier: disable=native-sh-binary
sh_binary(
    name = "run",
    srcs = ["run.sh"],
    data = ["suppressions.txt"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "race",
    testonly = True,
    srcs = ["race.cc"],
    hdrs = ["race.h"],
    deps = ["@system//:threads"],
)

# It passes only with the sanitizer.
cc_test(
    name = "race_test",
    srcs = ["race_test.cc"],
    tags = ["manual"],
    deps = [
        ":race",
        "//tests/support:main",
    ],
)

tsan_test(
    name = "race_tsan_test",
    size = "small",
    test = ":race_test",
)

lint_package()
