"""The service exempts the clients that are logged in over SSH, and no other peer of a connection."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import users
from support.network import HOST4, HOST6, PEER4, PEER6
from support.product import write_list
from support.sandbox import mount_filesystem
from support.service import Service
from support.ssh import SERVER_PATH, SshServer
from support.system import TIMEOUT_SECONDS, run_command, wait_until
from support.unit import build_unit_wrapper

CLIENTS = [f"192.0.2.{number}" for number in range(10, 15)]
ADDRESSES = [PEER4, PEER6, *CLIENTS]


@pytest.fixture
def ssh_server(peer, spawn_process):
    peer.run_ip(*(f"address add {address}/24 dev eth0" for address in CLIENTS))
    # A locked password would also reject root's key.
    run_command("usermod", "--password", "*", "root")
    return SshServer(spawn_process)


@pytest.fixture
def log_in(peer, ssh_server, spawn_process):
    """A function that opens a session from the address `source`, and returns when it runs a command."""

    def open_session(source, *arguments, **options):
        command = ssh_server.build_login_command(HOST6 if ":" in source else HOST4, "-b", source, *arguments, **options)
        session = spawn_process(*command, "echo ready; exec cat", on=peer, stdin=subprocess.PIPE)
        wait_until(lambda: "ready" in session.read_stdout() or session.poll() is not None, "the SSH session")
        assert session.poll() is None, session.read_stderr()

    return open_session


@pytest.fixture
def get_exempt_addresses(bloomwall, spawn_process):
    """A function that starts the service with a list of all ADDRESSES, and returns those that pass."""

    def start_service():
        # The unit's ProtectProc=invisible, in which only the capabilities show other users' processes.
        mount_filesystem("proc", "/proc", f"hidepid=invisible,gid={users.USER_ID}")
        service = Service(bloomwall, spawn_process)
        service.start(f"list = {Path(write_list('list', *ADDRESSES)).resolve()}", wrapper=build_unit_wrapper())
        exempt_addresses = [address for address in ADDRESSES if not service.is_dropped(address)]
        # sshd's processes exit only if the clients' FIN segments reach them.
        service.stop()
        bloomwall("detach", "eth0")
        return exempt_addresses

    return start_service


def open_listener(host, address, port):
    listener = host.open_socket()
    listener.settimeout(TIMEOUT_SECONDS)
    listener.bind((address, port))
    listener.listen()
    return listener


def connect_from(host, source, address, port):
    client = host.open_socket()
    client.bind((source, 0))
    wait_until(lambda: client.connect_ex((address, port)) == 0, f"a listener on port {port}")
    return client


def has_process(title_pattern, parent):
    """Checks whether a process in the session of a child of `parent` has a matching title."""
    children = run_command("pgrep", "-d,", "-P", parent.pid, status=None).stdout.strip()
    return children and not run_command("pgrep", "-s", children, "-f", title_pattern, status=None).returncode


def test_every_kind_of_login_is_exempt(peer, ssh_server, log_in, spawn_process, get_exempt_addresses):
    listener = ssh_server.start("-p22", "-p2222")
    log_in(PEER6)
    log_in(CLIENTS[0], "-tt")
    log_in(CLIENTS[1], "-p2222")
    log_in(CLIENTS[2], user="root")
    spawn_process(*ssh_server.build_login_command(HOST4, "-N", "-b", CLIENTS[3]), on=peer)
    wait_until(lambda: has_process(f": {users.USER_NAME}$", listener), "the session without a command")
    assert get_exempt_addresses() == [PEER6, *CLIENTS[:4]]


def test_login_is_exempt_after_server_is_stopped_and_upgraded(ssh_server, log_in, get_exempt_addresses):
    path = shutil.copy(SERVER_PATH, Path.cwd())
    listener = ssh_server.start(path=path)
    log_in(PEER4)
    listener.stop()
    os.unlink(path)
    assert get_exempt_addresses() == [PEER4]


def test_socket_activated_login_is_exempt(ssh_server, log_in, spawn_process, get_exempt_addresses):
    """The IPv4 client has an IPv4-mapped address on systemd's dual-stack socket."""
    activator = spawn_process(
        "systemd-socket-activate",
        "--listen=22",
        "--accept",
        "--inetd",
        SERVER_PATH,
        "-if",
        ssh_server.config_path,
    )
    wait_until(lambda: "Listening on" in activator.read_stderr(), "the socket")
    log_in(PEER4)
    log_in(PEER6, user="root")
    assert get_exempt_addresses() == [PEER4, PEER6]


@pytest.mark.parametrize("is_truncated", [False, True], ids=["complete title", "truncated title"])
def test_unauthenticated_connection_is_not_exempt(peer, ssh_server, spawn_process, get_exempt_addresses, is_truncated):
    user = "u" * 200 if is_truncated else users.USER_NAME
    with open("/etc/passwd", "a") as database:
        print(f"{'u' * 200}:*:54322:54322::/:/bin/sh", file=database)
    # Without an environment, sshd has only the size of its arguments for a title.
    listener = ssh_server.start(wrapper=["env", "-i"] if is_truncated else [])
    assert connect_from(peer, CLIENTS[0], HOST4, 22).recv(4) == b"SSH-"
    prompt = Path(write_list("prompt", "#!/bin/sh", "touch prompted", "exec sleep infinity")).resolve()
    prompt.chmod(0o755)
    spawn_process(
        *ssh_server.build_login_command(HOST4, "-oBatchMode=no", "-oPreferredAuthentications=password", user=user),
        on=peer,
        env={**os.environ, "SSH_ASKPASS": str(prompt), "SSH_ASKPASS_REQUIRE": "force"},
    )
    wait_until(Path("prompted").exists, "the password prompt")
    assert has_process(": u+[^]]*$" if is_truncated else rf": {user} \[priv\]", listener)
    assert get_exempt_addresses() == []


@pytest.mark.parametrize("user", [users.USER_NAME, "root"])
def test_peers_of_forwarded_connections_are_not_exempt(peer, ssh_server, log_in, get_exempt_addresses, user):
    ssh_server.start("-oGatewayPorts=yes")
    target = open_listener(peer, CLIENTS[0], 80)
    log_in(PEER4, f"-L127.0.0.1:8080:{CLIENTS[0]}:80", f"-R8081:{CLIENTS[0]}:80", user=user)
    connect_from(peer, "127.0.0.1", "127.0.0.1", 8080)
    connect_from(peer, CLIENTS[1], HOST4, 8081)
    with target.accept()[0], target.accept()[0]:
        assert get_exempt_addresses() == [PEER4]


def test_login_in_another_network_namespace_is_not_exempt(peer, ssh_server, spawn_process, get_exempt_addresses):
    listener = ssh_server.start(on=peer)
    spawn_process(*ssh_server.build_login_command(PEER4, "-N"), on=peer)
    wait_until(lambda: has_process(f": {users.USER_NAME}$", listener), "the session")
    assert get_exempt_addresses() == []


def test_process_with_session_title_is_not_exempt(host, peer, ssh_server, spawn_process, get_exempt_addresses):
    """Each process has the name, title and environment of a session, and an accepted connection."""
    listener = open_listener(host, HOST4, 22)
    directory = users.USER_HOME
    for name in "copy", "link", "setuid":
        (directory / name).mkdir()
    shutil.copy("/bin/cat", directory / "copy/sshd")
    (directory / "link/sshd").symlink_to("/bin/cat")
    Path(shutil.copy("/bin/cat", directory / "setuid/sshd")).chmod(0o4755)
    # A set-user-ID program such as sudo also makes root its real user.
    for source, (name, options) in zip(CLIENTS, [("copy", users.AS_USER), ("link", {}), ("setuid", {})]):
        connect_from(peer, source, HOST4, 22)
        with listener.accept()[0] as connection:
            connection.setblocking(True)
            spawn_process(
                "sshd: root@notty",
                executable=directory / name / "sshd",
                stdin=connection,
                env={"SSH_CONNECTION": f"{source} 50000 {HOST4} 22"},
                **options,
            )
    assert get_exempt_addresses() == []
