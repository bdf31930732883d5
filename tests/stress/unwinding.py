"""Throws and ends threads through the frames of libraries/unwinder.cpp: 3 blocks in each round."""

import ctypes
import os
import sys
import threading
import time

extension = ctypes.CDLL(sys.argv[1])
extension.exit_through.argtypes = [ctypes.c_size_t]

for _ in range(10):
    assert extension.throw_through(3) == 1

for _ in range(10):
    # Python never learns that such a thread has ended, so it must not wait for it.
    thread = threading.Thread(target=extension.exit_through, args=(3,), daemon=True)
    thread.start()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        time.sleep(0.001)
print("done")
