"""Stands in for bazel_skylib, which only Bazel's own documentation targets use."""

def bzl_library(**_kwargs):
    pass
