load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library")

rtl_library(
    name = "net",
    srcs = [
        "crc_accumulator.sv",
        "crc_pkg.sv",
        "crc_rewinder.sv",
        "net_pkg.sv",
        "net_receiver.sv",
        "net_transmitter.sv",
        "rx_buffer.sv",
        "rx_icrc_check.sv",
        "rx_parser.sv",
        "tx_framer.sv",
        "tx_header_builder.sv",
        "tx_sealer.sv",
    ],
    visibility = ["//hw:__subpackages__"],
    deps = [
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

lint_package()
