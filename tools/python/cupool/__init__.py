"""GPU memory from inside a Python program that runs under cupool.

    with cupool.region() as step:
        train_step()
    print(step)

Every function raises `NotLoadedError` if the program was not started under the library.
"""

from ._library import NotLoadedError, Stats, is_loaded, stats, trim
from ._lines import Keeper, Line, Lines, snapshot, why
from ._regions import Region, region

__all__ = [
    "Keeper",
    "Line",
    "Lines",
    "NotLoadedError",
    "Region",
    "Stats",
    "is_loaded",
    "region",
    "snapshot",
    "stats",
    "trim",
    "why",
]
