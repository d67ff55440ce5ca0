"""An unprivileged user that exists only in the sandbox's copy of /etc."""

import shutil
from pathlib import Path

from support.product import BINARY

USER_NAME, USER_ID = "visitor", 54321
USER_HOME = Path("/run", USER_NAME)
# A copy of the binary, since the checkout may be accessible only to root.
SHARED_BINARY = Path("/run/bin/bloomwall")
# Options of run_command() that run a command as this user.
AS_USER = {"user": USER_ID, "group": USER_ID, "extra_groups": [], "cwd": USER_HOME}


def add_user():
    for file, line in (
        ("passwd", f"{USER_NAME}:x:{USER_ID}:{USER_ID}::{USER_HOME}:/bin/sh"),
        ("shadow", f"{USER_NAME}:*:19000::::::"),
        ("group", f"{USER_NAME}:x:{USER_ID}:"),
    ):
        with open(f"/etc/{file}", "a") as database:
            print(line, file=database)
    USER_HOME.mkdir()
    shutil.chown(USER_HOME, USER_ID, USER_ID)
    SHARED_BINARY.parent.mkdir()
    shutil.copy(BINARY, SHARED_BINARY)
