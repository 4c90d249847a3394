load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

package(default_visibility = ["//hw:__subpackages__"])

rtl_library(
    name = "packages",
    srcs = [
        # do not sort
        "rv32_pkg.sv",
        "cores_pkg.sv",
    ],
    visibility = ["//visibility:public"],
    deps = ["//hw/lib:packages"],
)

# The block on the stream port: an rtl_library with a module named user_logic.
label_flag(
    name = "user_logic",
    build_setting_default = "//hw/cores/example:upper_case",
)

rtl_library(
    name = "rv32_core",
    srcs = [
        "rv32_core.sv",
        "rv32_muldiv.sv",
    ],
    deps = [
        ":packages",
        "//hw/lib:cells",
    ],
)

rtl_library(
    name = "cores",
    srcs = [
        "core_bridge.sv",
        "core_complex.sv",
        "core_registers.sv",
        "core_services.sv",
        "core_tile.sv",
        "cores.sv",
        "matrix_arbiter.sv",
        "nic_memory.sv",
        "read_router.sv",
        "stream_receiver.sv",
        "stream_sender.sv",
        "thread_dispatch.sv",
        "write_router.sv",
    ],
    deps = [
        ":packages",
        ":rv32_core",
        ":user_logic",
        "//hw/lib:cells",
    ],
)

rtl_test(
    name = "rv32_core_test",
    size = "medium",
    srcs = [
        "random_program.cc",
        "random_program.h",
        "rv32_core_test.cc",
    ],
    rtl = [":rv32_core"],
    top = "rv32_core",
)

rtl_test(
    name = "stream_sender_test",
    rtl = [":cores"],
    top = "stream_sender",
)

lint_package()
