load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_library(
    name = "rig",
    testonly = True,
    srcs = [
        "guest.py",
        "relay.py",
        "rig.py",
    ],
    data = ["//tools/qemu"],
    deps = [
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

py_binary(
    name = "by_hand",
    testonly = True,
    srcs = ["by_hand.py"],
    deps = [":rig"],
)

py_library(
    name = "rig_cases",
    testonly = True,
    srcs = ["rig_cases.py"],
    deps = [":rig"],
)

py_library(
    name = "status_cases",
    testonly = True,
    srcs = ["status_cases.py"],
    data = ["//tests/status:late_receiver"],
    deps = [":rig"],
)

cc_binary(
    name = "iommu_checks",
    testonly = True,
    srcs = ["iommu_test.cc"],
    deps = [
        "//driver",
        "//driver:internal",
        "//tests/support:main",
        "//tests/support:must",
        "//tests/support:tapped_bus",
        "@system//:gtest",
    ],
)

py_library(
    name = "proxy_cases",
    testonly = True,
    srcs = ["proxy_cases.py"],
    data = [":iommu_checks"],
    deps = [":rig"],
)

py_test(
    name = "qemu_test",
    srcs = ["qemu_test.py"],
    env_inherit = ["SKERRY_GUEST_KERNEL"],
    deps = [
        ":rig",
        "//sw/cli/testing:command",
        "//tests/daemon:jobs",
    ],
)

py_library(
    name = "serve_cases",
    testonly = True,
    srcs = ["serve_cases.py"],
    data = ["//tests/card/conformance"],
    deps = [
        ":rig",
        "//sw/cli/testing:command",
    ],
)

cc_binary(
    name = "vfio_checks",
    testonly = True,
    srcs = [
        "by_name_test.cc",
        "card_backend_test.cc",
        "edu_test.cc",
    ],
    deps = [
        "//driver:internal",
        "//sw/daemon:card_backend",
        "//tests/support:main",
        "//tests/support:must",
    ],
)

py_library(
    name = "vfio_cases",
    testonly = True,
    srcs = ["vfio_cases.py"],
    data = [":vfio_checks"],
    deps = [":rig"],
)

py_library(
    name = "two_hosts_cases",
    testonly = True,
    srcs = ["two_hosts_cases.py"],
    deps = [":rig"],
)

py_test(
    name = "card_test",
    size = "large",
    srcs = ["card_test.py"],
    env_inherit = ["SKERRY_GUEST_KERNEL"],  # tools/bazel sets it.
    deps = [
        ":proxy_cases",
        ":rig_cases",
        ":serve_cases",
        ":status_cases",
        ":two_hosts_cases",
        ":vfio_cases",
    ],
)

lint_package()
