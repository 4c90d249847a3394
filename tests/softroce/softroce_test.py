"""Skerry against Linux's soft-RoCE, in both roles. All cases share one boot of the guest."""

import unittest

from tests.softroce import program_cases, verbs_cases


class SkerryRequests(verbs_cases.Cases):
    skerry_requests = True


class SoftRoceRequests(verbs_cases.Cases):
    skerry_requests = False


class SkerryIsTheClient(program_cases.Cases):
    skerry_serves = False


class SkerryIsTheServer(program_cases.Cases):
    skerry_serves = True


if __name__ == "__main__":
    unittest.main(verbosity=2)
