load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

package(default_visibility = ["//hw:__subpackages__"])

rtl_library(
    name = "packages",
    srcs = [
        # do not sort
        "rv32_pkg.sv",
        "cores_pkg.sv",
        "congestion_pkg.sv",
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
    name = "congestion_core",
    srcs = [
        "congestion_core.sv",
        "congestion_dispatch.sv",
        "congestion_registers.sv",
        "congestion_tile.sv",
        "flow_events.sv",
        "flow_roster.sv",
        "flow_tally.sv",
        "word_ram.sv",
    ],
    deps = [
        ":packages",
        ":rv32_core",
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
        ":congestion_core",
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
    name = "congestion_core_test",
    size = "medium",
    srcs = [
        "congestion_core_test.cc",
        "congestion_fixture.cc",
        "congestion_fixture.h",
    ],
    copts = ["-O0"],
    parameters = {"NumQps": 16},
    rtl = [":congestion_core"],
    top = "congestion_core",
    deps = [
        "//hw/abi",
        "//sw/firmware/congestion:layout",
        "//sw/firmware/congestion/testing:witness_embedded",
        "//sw/firmware/congestion/testing:witness_header",
    ],
)

rtl_test(
    name = "stream_sender_test",
    rtl = [":cores"],
    top = "stream_sender",
)

lint_package()
