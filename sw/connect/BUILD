load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

PUBLIC_HEADERS = [
    "connection.h",
    "connection_map.h",
]

cc_library(
    name = "connect",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = PUBLIC_HEADERS,
    ),
    hdrs = PUBLIC_HEADERS,
    visibility = ["//visibility:public"],
    deps = [
        "//driver",
        "//sw/meeting",
    ],
)

lint_package()
