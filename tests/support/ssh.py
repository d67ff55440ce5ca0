"""Runs OpenSSH's server in the sandbox, with a key that logs in every user."""

import shutil
from pathlib import Path

from support import users
from support.system import run_command, wait_until

SERVER_PATH = "/usr/sbin/sshd"


class SshServer:
    def __init__(self, spawn_process):
        self._spawn = spawn_process
        self._key = Path("key").resolve()
        users.add_user()
        Path("/run/sshd").mkdir()
        run_command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key)
        shutil.copy("key.pub", "/run/authorized_keys")
        self.config_path = Path("sshd_config").resolve()
        # A session outlives the listener. The keepalive ends it even if the filter has dropped its client's FIN.
        self.config_path.write_text(
            f"HostKey {self._key}\nStrictModes no\nAuthorizedKeysFile /run/authorized_keys\nClientAliveInterval 15\n"
        )

    def start(self, *arguments, path=SERVER_PATH, wrapper=(), **options):
        """Returns the listener process when it accepts connections."""
        listener = self._spawn(*wrapper, path, "-Def", self.config_path, *arguments, **options)
        wait_until(lambda: "listening on ::" in listener.read_stderr(), "sshd")
        return listener

    def build_login_command(self, address, *arguments, user=users.USER_NAME):
        return [
            "ssh",
            "-F",
            "none",
            "-i",
            self._key,
            *arguments,
            "-oBatchMode=yes",
            "-oLogLevel=error",
            "-oStrictHostKeyChecking=no",
            "-oUserKnownHostsFile=/dev/null",
            "-oKexAlgorithms=curve25519-sha256",
            f"{user}@{address}",
        ]
