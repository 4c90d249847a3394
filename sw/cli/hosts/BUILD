load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//sw/cli:__subpackages__"])

cc_library(
    name = "hosts",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//driver:internal",
        "//sw/cli/base:address_flags",
        "//sw/cli/base:errors",
        "//sw/cli/base:flags",
        "//sw/cli/base:output",
        "//sw/cli/base:signals",
        "//sw/meeting",
    ],
)

lint_package()
