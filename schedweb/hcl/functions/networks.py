"""Address ranges in CIDR notation."""

import ipaddress
import re
from ipaddress import IPv4Network, IPv6Network

from schedweb.hcl.conversion import to_int, to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.library import Library, string_list
from schedweb.hcl.values import Value

library = Library()

Network = IPv4Network | IPv6Network

_STEPS = 30
_MOST_NEW_BITS = 32


def _network(value: Value) -> Network:
    text = to_string(value)
    problem = InvalidValue(f"{quote(text)} is not an address range such as 10.0.0.0/16")
    if not re.fullmatch(r"[0-9a-fA-F:.]{1,64}/[0-9]{1,4}", text):
        raise problem
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise problem from None


@library.define("cidrhost", _network, to_int, steps=_STEPS)
def _cidrhost(network: Network, number: int) -> str:
    try:
        return str(network[number])
    except IndexError:
        raise InvalidValue(f"{network} has no host number {number}") from None


@library.define("cidrnetmask", _network, steps=_STEPS)
def _cidrnetmask(network: Network) -> str:
    return str(network.netmask)


@library.define("cidrsubnet", _network, to_int, to_int, steps=_STEPS)
def _cidrsubnet(network: Network, new_bits: int, number: int) -> str:
    size = _subnet_size(network, new_bits)
    if not 0 <= number < 2**new_bits:
        raise InvalidValue(f"{new_bits} more bits leave no room for subnet number {number}")
    return f"{network[number * size]}/{network.prefixlen + new_bits}"


@library.define("cidrsubnets", _network, rest=to_int, steps=_STEPS)
def _cidrsubnets(network: Network, *all_new_bits: int) -> Value:
    subnets: list[str] = []
    offset = 0
    for new_bits in all_new_bits:
        if new_bits < 1:
            raise InvalidValue("each subnet must add at least one bit")
        size = _subnet_size(network, new_bits)
        offset += -offset % size
        if offset >= network.num_addresses:
            raise InvalidValue(f"{network} has no room left for subnet {len(subnets) + 1}")
        subnets.append(f"{network[offset]}/{network.prefixlen + new_bits}")
        offset += size
    return string_list(subnets)


def _subnet_size(network: Network, new_bits: int) -> int:
    spare = network.max_prefixlen - network.prefixlen
    most = min(spare, _MOST_NEW_BITS)
    if not 0 <= new_bits <= most:
        raise InvalidValue(f"a subnet of {network} can add from 0 to {most} bits")
    return 1 << (spare - new_bits)
