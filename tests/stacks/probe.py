"""The probe library through ctypes. It runs under each interpreter, so it keeps to Python 3.9."""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_uint16, c_uint32, c_uint64, c_void_p

DEPTH = 64


class Stack(ctypes.Structure):
    _fields_ = (
        ("sites", c_void_p),
        ("id", c_uint32),
        ("native_count", c_uint16),
        ("python_count", c_uint16),
        ("native_truncated", c_bool),
        ("python_truncated", c_bool),
        ("frames", POINTER(c_uint32)),
    )


class Frame(ctypes.Structure):
    _fields_ = (
        ("python", c_bool),
        ("module", c_int32),
        ("offset", c_uint64),
        ("function", c_char_p),
        ("file", c_char_p),
        ("line", c_uint32),
        ("entry", c_bool),
    )


without_gil = ctypes.CDLL(os.environ["STACKS_PROBE"])
with_gil = ctypes.PyDLL(os.environ["STACKS_PROBE"])
with_gil.probe_stack.restype = POINTER(Stack)
with_gil.probe_frame.restype = POINTER(Frame)
with_gil.probe_version.restype = with_gil.probe_problem.restype = c_char_p
with_gil.probe_finalizing.restype = c_bool
with_gil.probe_nanoseconds_per_capture.restype = ctypes.c_double
with_gil.probe_init(DEPTH)


def stack(number):
    return with_gil.probe_stack(number).contents


def python_frames(number):
    found = stack(number)
    ids = found.frames[found.native_count : found.native_count + found.python_count]
    return [with_gil.probe_frame(frame).contents for frame in ids]


def places(number):
    return [(f.function.decode(), f.file.decode(), f.line) for f in python_frames(number)]
