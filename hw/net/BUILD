load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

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

cc_library(
    name = "reference",
    testonly = True,
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [
        "@system//:pcap",
        "@system//:zlib",
    ],
)

rtl_test(
    name = "net_receiver_test",
    srcs = [
        "net_receiver_test.cc",
        "receiver_fixture.h",
    ],
    data = ["//tests/captures:softroce"],
    rtl = [":net"],
    top = "net_receiver",
    deps = [":reference"],
)

rtl_test(
    name = "net_transmitter_test",
    data = ["//tests/captures:softroce"],
    rtl = [":net"],
    top = "net_transmitter",
    deps = [":reference"],
)

lint_package()
