load("//tools/lint:defs.bzl", "lint_package")

filegroup(
    name = "softroce",
    srcs = glob(["softroce/*.pcap"]),
    visibility = ["//visibility:public"],
)

lint_package()
