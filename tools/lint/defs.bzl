"""Lint as cached tests."""

def lint_package(name = "lint"):
    """Lints every file of the calling package. It comes last in each BUILD file.

    Args:
      name: The test suite that runs these tests alone.
    """
    native.test_suite(name = name, tags = ["lint"])
