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

lint_package()
