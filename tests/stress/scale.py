"""How hard the stress tests try. TEST_LONG=1 asks for the long runs."""

import os

LONG = os.environ.get("TEST_LONG", "0") not in ("", "0")
TIMEOUT = 3600 if LONG else 120


def scaled(quick, long):
    return long if LONG else quick
