load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")
load("//tools:generate.bzl", "py_generate")
load("//tools/lint:defs.bzl", "lint_package")
load(":defs.bzl", "device_library")

package(default_visibility = ["//visibility:public"])

exports_files([
    "compiler_support.cc",
    "firmware.h",
    "generate.py",
])

cc_library(
    name = "header",
    hdrs = ["firmware.h"],
    include_prefix = "skerry",
)

device_library(
    name = "library",
    srcs = [
        "compiler_support.cc",
        "completions.cc",
        "events.cc",
        "print.cc",
        "threads.cc",
        "work.cc",
    ],
    hdrs = [
        "core.h",
        "firmware.h",
    ],
    archive = "libskerry-firmware.a",
    deps = [
        "//driver:runtime_layout",
        "//hw/abi",
    ],
)

py_generate(
    name = "linker_script",
    srcs = [
        "firmware.ld.in",
        "//hw/abi:abi.toml",
        "//hw/abi:description.py",
    ],
    outs = ["firmware.ld"],
    args = [
        "$(location firmware.ld.in)",
        "$@",
        "--abi=$(location //hw/abi:abi.toml)",
    ],
    main = "generate.py",
)

# For the type checker.
py_library(
    name = "generate",
    srcs = [
        "generate.py",
        "//hw/abi:description.py",
    ],
    visibility = ["//visibility:private"],
)

lint_package()
