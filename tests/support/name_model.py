"""A reference model of the names in one frame. It shares no code with bpf/.

A name is a tuple of labels in lower case. Input that cannot be parsed contains no name.
"""

import re

from support import frames
from support.messages import CHANGE_CIPHER_SPEC

EXTENSIONS = {frames.HOP_BY_HOP, frames.ROUTING, frames.FRAGMENT, frames.AUTHENTICATION, frames.DESTINATION_OPTIONS}
REQUEST_LINE = re.compile(
    rb"(?:CONNECT (?P<tunnel>[^\0- #/?]*+)|(?!CONNECT )(?P<method>[A-Z-]{1,24}) "
    rb"(?:[A-Za-z]+://(?P<proxied>[^\0- #/?]*+)|(?=[/*])))[^ \n]* HTTP/1\."
)
HOST_LINE = re.compile(rb"host:[ \t]*+([^\0- :]*)[\0- :]", re.IGNORECASE)


class ParseError(Exception):
    pass


def require_condition(condition):
    if not condition:
        raise ParseError


def read_uint(data, offset, size):
    require_condition(offset + size <= len(data))
    return int.from_bytes(data[offset : offset + size], "big")


def parse_text_name(text):
    text = text.lower().removesuffix(b".")
    return [tuple(text.split(b"."))] if 0 < len(text) <= 253 else []


def parse_dns_question(message, length):
    """Returns a list with the first question name of `message`, whose declared size is `length`."""
    labels, offset = [], 12
    while size := read_uint(message, offset, 1):
        require_condition(size < 64)
        labels.append(message[offset + 1 : offset + 1 + size].lower())
        offset += 1 + size
    require_condition(offset - 12 < 255 and offset + 5 <= length)
    return [tuple(labels)] if labels else []


def parse_dns_names(data):
    while data:
        length, question_count = read_uint(data, 0, 2), read_uint(data, 6, 2)
        require_condition(length >= 12 and question_count < 256)
        if question_count:
            yield from parse_dns_question(data[2:], length)
        data = data[2 + length :]


def parse_tls_names(data):
    hello = b""
    while data[:2] == b"\x16\3" and (size := int.from_bytes(data[3:5], "big")):
        hello, data = hello + data[5 : 5 + size], data[5 + size :]

    def read_vector(offset, size, limit):
        end = offset + size + read_uint(hello, offset, size)
        require_condition(end <= limit)
        return offset + size, end

    require_condition(read_uint(hello, 0, 1) == 1)
    _, limit = read_vector(1, 3, 4 + 0x2FFFF)
    offset = 38
    for size in 1, 2, 1:
        _, offset = read_vector(offset, size, limit)
    offset, limit = read_vector(offset, 2, limit)
    while read_uint(hello, offset, 2) != 0:
        _, offset = read_vector(offset + 2, 2, limit)
    offset, limit = read_vector(offset + 2, 2, limit)
    require_condition(read_uint(hello, offset + 2, 1) == 0)
    offset, end = read_vector(offset + 3, 2, min(limit, len(hello)))
    yield from parse_text_name(hello[offset:end])


def parse_http_names(data):
    while request_line := REQUEST_LINE.match(data):
        authority = request_line["tunnel"] or request_line["proxied"] or b""
        host_count = authority.count(b"@")
        require_condition(host_count <= 3)
        yield from parse_text_name(authority.split(b"@")[-1].split(b":")[0])
        data = data.partition(b"\n")[2]
        while not re.match(rb"\r?\n", data):
            require_condition(data)
            if host := HOST_LINE.match(data):
                host_count += 1
                require_condition(host_count <= 3)
                yield from parse_text_name(host[1])
            data = data.partition(b"\n")[2]
        require_condition(request_line["method"] in (b"GET", b"HEAD"))
        data = data.partition(b"\n")[2]


def parse_link_layer(frame):
    """Returns (IP version, IP packet)."""
    offset = 12
    while read_uint(frame, offset, 2) in (frames.DOT1Q, frames.DOT1AD, frames.OLD_QINQ):
        offset += 4
    ethertype, packet = read_uint(frame, offset, 2), frame[offset + 2 :]
    if ethertype == frames.ETH_PPPOE:
        packet = packet[6:].removeprefix(b"\0")
        ethertype, packet = {0x21: frames.ETH_IPV4, 0x57: frames.ETH_IPV6}.get(read_uint(packet, 0, 1)), packet[1:]
    version = {frames.ETH_IPV4: 4, frames.ETH_IPV6: 6}.get(ethertype)
    require_condition(read_uint(packet, 0, 1) >> 4 == version)
    return version, packet


def parse_ip_layer(frame):
    """Returns (protocol, transport header and payload, whether more fragments follow)."""
    version, packet = parse_link_layer(frame)
    if version == 4:
        offset, protocol, end = packet[0] % 16 * 4, read_uint(packet, 9, 1), read_uint(packet, 2, 2)
        require_condition(offset >= 20 and read_uint(packet, 6, 2) % 0x2000 == 0)
        more_fragments = packet[6] & 0x20
    else:
        offset, protocol, more_fragments = 40, read_uint(packet, 6, 1), False
        end = read_uint(packet, 4, 2) and 40 + read_uint(packet, 4, 2)
        while protocol in EXTENSIONS:
            size = 8 + read_uint(packet, offset + 1, 1) * (4 if protocol == frames.AUTHENTICATION else 8)
            if protocol == frames.FRAGMENT:
                require_condition(read_uint(packet, offset + 2, 2) < 8)
                size, more_fragments = 8, packet[offset + 3] & 1
            protocol, offset = packet[offset], offset + size
    require_condition(end <= len(packet))
    return protocol, packet[offset : end or None], more_fragments


def parse_names(frame):
    """Returns (name of the drop counter, iterable of names)."""
    protocol, data, more_fragments = parse_ip_layer(frame)
    is_dns = 53 in (read_uint(data, 0, 2), read_uint(data, 2, 2))
    if protocol == frames.UDP:
        length = read_uint(data, 4, 2) or len(data)
        message = data[8:length]
        require_condition(is_dns and (more_fragments or length <= len(data)) and read_uint(message, 4, 2))
        return "dropped_dns", parse_dns_question(message, len(message))
    size = read_uint(data, 12, 1) // 16 * 4
    require_condition(protocol == frames.TCP and size >= 20)
    data = data[size:]
    if data.startswith(CHANGE_CIPHER_SPEC + b"\x16\3"):
        return "dropped_tls", parse_tls_names(data[len(CHANGE_CIPHER_SPEC) :])
    if data[:2] == b"\x16\3" and data[5:6] == b"\1":
        return "dropped_tls", parse_tls_names(data)
    if is_dns and data[6:7] == b"\0":
        return "dropped_dns", parse_dns_names(data)
    require_condition(re.match(rb"[A-Z]{3}", data))
    return "dropped_http", parse_http_names(data)


def classify_frame(frame, is_listed):
    """Returns the name of the counter for `frame`. `is_listed` is a predicate on names."""
    try:
        counter, names = parse_names(frame)
        return counter if any(is_listed(name) for name in names) else "passed"
    except ParseError:
        return "passed"
