load("@rules_cc//cc:defs.bzl", "cc_library")
load("//sw/firmware:defs.bzl", "device_library")
load("//tools:generate.bzl", "py_generate")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = ["//visibility:public"])

exports_files(["congestion.h"])

cc_library(
    name = "header",
    hdrs = ["congestion.h"],
    include_prefix = "skerry",
    strip_include_prefix = "/sw/firmware/congestion",
)

cc_library(
    name = "layout",
    hdrs = ["layout.h"],
    deps = ["//hw/abi"],
)

device_library(
    name = "library",
    srcs = [
        "runtime.cc",
        "//sw/firmware:compiler_support.cc",
    ],
    hdrs = ["congestion.h"],
    archive = "libskerry-congestion.a",
    deps = [
        ":layout",
        "//hw/abi",
        "//sw/firmware:library_sources",
    ],
)

py_generate(
    name = "linker_script",
    srcs = [
        "congestion.ld.in",
        "//hw/abi:abi.toml",
        "//hw/abi:description.py",
    ],
    outs = ["congestion.ld"],
    args = [
        "$(location congestion.ld.in)",
        "$@",
        "--abi=$(location //hw/abi:abi.toml)",
    ],
    main = "//sw/firmware:generate.py",
)

lint_package()
