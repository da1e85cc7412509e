"""The addresses to which schedweb never connects, whoever asks."""

import ipaddress

# Clouds hand out credentials at link-local addresses, and at these.
_METADATA_SERVICES = frozenset(map(ipaddress.ip_address, ("100.100.100.200", "fd00:ec2::254")))
_CARRYING_IPV4 = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))


def link_local_refusal(host: str, address: str) -> str:
    """Why the host may not be reached at that IP, or "". Raises ValueError for a name."""
    ip = ipaddress.ip_address(address)
    if any(ip in network for network in _CARRYING_IPV4):
        ip = ipaddress.IPv4Address(ip.packed[-4:])
    if not (ip.is_link_local or ip in _METADATA_SERVICES):
        return ""
    what = f"{host} is" if host == address else f"{host} leads to {address},"
    return f"{what} a link-local or cloud metadata address, which is refused."
