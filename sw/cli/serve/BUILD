load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "serve",
    srcs = ["serve.cc"],
    hdrs = ["serve.h"],
    deps = [
        ":served_card",
        ":served_fabric",
        ":signal_file",
        ":summary",
        "//driver:internal",
        "//sw/cli/base:address_flags",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/daemon:server",
    ],
)

cc_library(
    name = "log",
    hdrs = ["log.h"],
    deps = ["//sw/cli/base:output"],
)

cc_library(
    name = "served_card",
    srcs = ["served_card.cc"],
    hdrs = ["served_card.h"],
    deps = [
        ":log",
        ":summary",
        "//driver:internal",
        "//sw/cli/base:output",
        "//sw/cli/base:stats",
        "//sw/daemon:card_backend",
        "//sw/daemon:server",
    ],
)

cc_library(
    name = "served_fabric",
    srcs = ["served_fabric.cc"],
    hdrs = ["served_fabric.h"],
    deps = [
        ":log",
        ":summary",
        "//driver:internal",
        "//sw/cli/base:errors",
        "//sw/cli/base:fabric_flags",
        "//sw/cli/base:fabric_run",
        "//sw/daemon:server",
        "//sw/daemon:socket_port",
        "//sw/daemon/pci:presenting_backend",
    ],
)

cc_library(
    name = "signal_file",
    hdrs = ["signal_file.h"],
    deps = ["//driver:internal"],
)

cc_library(
    name = "summary",
    srcs = ["summary.cc"],
    hdrs = ["summary.h"],
    deps = [
        "//driver:internal",
        "//sw/cli/base:output",
    ],
)

lint_package()
