"""Runs the tests of a folder, with the filter and the closing lines of the C++ test programs."""

import argparse
import sys
import unittest
from collections import Counter
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--folder", default=Path(__file__).parent)
parser.add_argument("--gtest_filter", default="*")
loader = unittest.TestLoader()
arguments = parser.parse_known_args()[0]
patterns = arguments.gtest_filter.partition("-")[0] or "*"
loader.testNamePatterns = [f"*.{pattern}" for pattern in patterns.split(":")]
result = unittest.TestResult()
loader.discover(str(arguments.folder)).run(result)

for test, trace in result.errors + result.failures:
    print(f"{trace}FAILED {test}")
for reason, count in Counter(reason for _, reason in result.skipped).items():
    print(f"skipped {count}: {reason}")


def tests_in(outcomes):
    # A subtest counts for the test that it belongs to.
    return {getattr(test, "test_case", test).id() for test, _ in outcomes}


failed = tests_in(result.errors + result.failures)
skipped = tests_in(result.skipped) - failed
passed = result.testsRun - len(failed) - len(skipped)
print(f"{passed} passed, {len(failed)} failed, {len(skipped)} skipped")
sys.exit(0 if result.wasSuccessful() else 1)
