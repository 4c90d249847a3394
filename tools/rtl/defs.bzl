"""Rules for SystemVerilog: libraries, Verilated models and block tests."""

load(":library.bzl", _rtl_library = "rtl_library")
load(":verilator.bzl", _rtl_test = "rtl_test", _verilated_model = "verilated_model")

rtl_library = _rtl_library
rtl_test = _rtl_test
verilated_model = _verilated_model
