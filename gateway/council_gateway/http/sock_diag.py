"""Who owns one TCP socket, by Linux's sock_diag(7).

The kernel finds it in a hash table and has answered by the time `send` returns. So a call never waits, and
costs the same however many sockets the machine has.
"""

import errno
import ipaddress
import os
import socket
import struct
import sys

Endpoint = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY, _NLMSG_DONE = 20, 3
_NLM_F_REQUEST, _NLM_F_DUMP = 0x1, 0x300
_NO_COOKIE = b"\xff" * 8

# nlmsghdr: length, type, flags.
_HEADER = struct.Struct("=IHH8x")
# inet_diag_req_v2: family, protocol, and then no states, which only a dump would go by.
_REQUEST = struct.Struct("=BB6x")
# inet_diag_sockid: ports, addresses, any interface, cookie.
_SOCKET = struct.Struct("!HH16s16s4x8s")
# inet_diag_msg: its sockid, uid and inode.
_ANSWER = struct.Struct(f"=4x{_SOCKET.size}s12xII")
_STATUS = struct.Struct("=i")


def is_available() -> bool:
    """Some kernels are built without it, and some sandboxes forbid it."""
    try:
        kind, body = _ask(_NLM_F_DUMP, socket.AF_INET, bytes(_SOCKET.size))
    except OSError:
        return False
    return kind == _NLMSG_DONE and _STATUS.unpack_from(body) == (0,)


def owner(local: Endpoint, remote: Endpoint) -> int | None:
    """The uid, or None if no process holds such a socket."""
    (local_address, local_port), (remote_address, remote_port) = local, remote
    wanted = _SOCKET.pack(local_port, remote_port, local_address.packed, remote_address.packed, _NO_COOKIE)
    kind, body = _ask(0, socket.AF_INET if local_address.version == 4 else socket.AF_INET6, wanted)
    if kind != _SOCK_DIAG_BY_FAMILY:
        if (code := -_STATUS.unpack_from(body)[0]) == errno.ENOENT:
            return None
        raise OSError(code, os.strerror(code))
    found, uid, inode = _ANSWER.unpack_from(body)
    # For want of the connection, Linux gives a listener on its port. And a socket that was closed
    # lingers with no inode and uid 0, which would pass for root's.
    is_connection = _SOCKET.unpack(found)[:2] == (local_port, remote_port)
    return int(uid) if is_connection and inode else None


def _ask(flags: int, family: int, socket_id: bytes) -> tuple[int, bytes]:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, "Only Linux has sock_diag")
    request = _REQUEST.pack(family, socket.IPPROTO_TCP) + socket_id
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST | flags)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        # Connected, so that no other process can send to it.
        kernel.connect((0, 0))
        kernel.send(header + request)
        reply = kernel.recv(8192, socket.MSG_DONTWAIT)
    return _HEADER.unpack_from(reply)[1], reply[_HEADER.size :]
