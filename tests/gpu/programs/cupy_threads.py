"""Arrays that are made in one thread and dropped in another, one of which is older than CuPy."""

import ctypes
import queue
import threading

arrays = queue.Queue()


def drop():
    while arrays.get() is not None:
        pass


threads = [threading.Thread(target=drop)]
threads[0].start()

import cupy  # noqa: E402

threads.append(threading.Thread(target=drop))
threads[1].start()
kept = cupy.zeros(1000)
for _ in range(200):
    arrays.put(cupy.zeros(1000))
for _ in threads:
    arrays.put(None)
for thread in threads:
    thread.join()
pool = cupy.get_default_memory_pool()
pool.set_limit(1 << 20)
try:
    cupy.zeros(1 << 20)
except cupy.cuda.memory.OutOfMemoryError:
    ctypes.CDLL(None).cupool_snapshot(b"now.json")
    print(pool.used_bytes())
