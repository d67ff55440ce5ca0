"""Moves the test process into namespaces that isolate it from the machine's network and state."""

import contextlib
import os
from pathlib import Path

from support.system import check_libc_result, libc

CLONE_FS = 0x200
CLONE_NEWNS = 0x20000
CLONE_NEWNET = 0x40000000
MS_REC = 0x4000
MS_PRIVATE = 0x40000


def mount_filesystem(filesystem_type, target, options="", flags=0):
    type_name = filesystem_type.encode()
    check_libc_result(libc.mount(type_name, os.fsencode(target), type_name, flags, options.encode()), f"mount {target}")


def open_namespace(namespace_type):
    return os.open(f"/proc/thread-self/ns/{namespace_type}", os.O_RDONLY)


def unshare(flags):
    check_libc_result(libc.unshare(flags), "unshare")


def setns(fd):
    check_libc_result(libc.setns(fd, 0), "setns")


@contextlib.contextmanager
def restore_namespace(namespace_type):
    """Returns this thread to its current namespace of `namespace_type` when the block exits."""
    original_fd = open_namespace(namespace_type)
    try:
        yield
    finally:
        # setns() fails while threads that the block started share this thread's root directory.
        unshare(CLONE_FS)
        setns(original_fd)
        os.close(original_fd)


def mount_overlay(directory):
    """Makes `directory` copy-on-write, with the changes stored in the sandbox's /run."""
    layers = Path("/run/sandbox", Path(directory).name)
    for layer in "upper", "work":
        (layers / layer).mkdir(parents=True)
    mount_filesystem("overlay", directory, f"lowerdir={directory},upperdir={layers}/upper,workdir={layers}/work")


def mount_private_directories():
    mount_filesystem("none", "/", flags=MS_REC | MS_PRIVATE)
    mount_filesystem("sysfs", "/sys")
    mount_filesystem("bpf", "/sys/fs/bpf", "mode=700")
    mount_filesystem("tmpfs", "/run", "mode=755")
    mount_overlay("/etc")
    mount_overlay("/var/lib")
    for directory in "/etc/bloomwall", "/var/lib/bloomwall":
        os.makedirs(directory, exist_ok=True)
        mount_filesystem("tmpfs", directory, "mode=755")
    resolv_conf = Path("/etc/resolv.conf")
    resolv_conf.unlink(missing_ok=True)
    resolv_conf.touch()


@contextlib.contextmanager
def enter_sandbox(working_directory):
    previous_directory = os.getcwd()
    try:
        with restore_namespace("mnt"), restore_namespace("net"):
            unshare(CLONE_NEWNS | CLONE_NEWNET)
            mount_private_directories()
            os.chdir(working_directory)
            yield
    finally:
        os.chdir(previous_directory)
