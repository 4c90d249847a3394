load("@rules_cc//cc:defs.bzl", "cc_test")
load("//sw/firmware:defs.bzl", "skerry_algorithm")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.c"]))

[skerry_algorithm(
    name = name,
    srcs = [name + ".c"],
    copts = ["-Werror"],
) for name in [
    "dcqcn",
    "rtt",
    "timely",
]]

cc_test(
    name = "dcqcn_test",
    size = "small",
    srcs = ["dcqcn_test.cc"],
    deps = [
        ":dcqcn_sources",
        "//tests/support:main",
    ],
)

lint_package()
