"""Where a Nomad cluster is, how to reach it, and which addresses are out of bounds."""

import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import httpx

from schedweb.domain.errors import Refused
from schedweb.formats.addresses import link_local_refusal
from schedweb.hcl.diagnostics import quote

DEFAULT_ADDRESS = "http://127.0.0.1:4646"
MAX_CA_FILES = 1000
_UNIX = "unix://"
_VARIABLES = {
    "address": "NOMAD_ADDR",
    "token": "NOMAD_TOKEN",
    "region": "NOMAD_REGION",
    "http_auth": "NOMAD_HTTP_AUTH",
    "ca_cert": "NOMAD_CACERT",
    "ca_path": "NOMAD_CAPATH",
    "client_cert": "NOMAD_CLIENT_CERT",
    "client_key": "NOMAD_CLIENT_KEY",
    "tls_server_name": "NOMAD_TLS_SERVER_NAME",
}


class NomadError(Refused):
    """Nomad could not be read. The message never holds a secret."""


@dataclass(frozen=True, slots=True)
class Connection:
    """How to reach one Nomad. The TLS settings are paths of files, as in Nomad's own variables."""

    address: str = DEFAULT_ADDRESS
    token: str = field(default="", repr=False)
    region: str = ""
    ca_cert: str = ""
    ca_path: str = ""
    client_cert: str = ""
    client_key: str = ""
    tls_server_name: str = ""
    skip_verify: bool = False
    http_auth: str = field(default="", repr=False)  # "user:password", for a proxy before Nomad

    def __post_init__(self) -> None:
        if not (self.token.isascii() and self.token.isprintable()):
            raise NomadError("The token holds a line break or a character that no token has.")
        object.__setattr__(self, "token", self.token.strip())
        object.__setattr__(self, "address", _normalized(self.address))

    @property
    def socket_path(self) -> str | None:
        return self.address.removeprefix(_UNIX) if self.address.startswith(_UNIX) else None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], **given: str | None) -> "Connection":
        """What is `given`, and for the rest what the `nomad` command would use."""
        values = {
            name: value.strip()
            for name, variable in _VARIABLES.items()
            if (value := given.get(name) or environment.get(variable))
        }
        skip_verify = environment.get("NOMAD_SKIP_VERIFY", "").lower() in ("1", "t", "true")
        return cls(**values, skip_verify=skip_verify)

    def tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(
                cafile=self.ca_cert or None, capath=self.ca_path or None
            )
        except (OSError, ValueError) as error:
            raise NomadError(f"The CA certificate {self.ca_cert} {_fault(error)}.") from None
        if self.ca_path and not _load_ca_folder(context, Path(self.ca_path)) and not self.ca_cert:
            raise NomadError(f"The CA folder {self.ca_path} holds no readable PEM certificate.")
        if self.skip_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            if self.client_cert:  # with no password given, OpenSSL would wait at a prompt
                context.load_cert_chain(self.client_cert, self.client_key or None, password="")
        except (OSError, ValueError) as error:
            files = f"{self.client_cert} or its key"
            raise NomadError(f"The client certificate {files} {_fault(error)}.") from None
        return context


def _load_ca_folder(context: ssl.SSLContext, folder: Path) -> int:
    """Load and count the PEM files. OpenSSL itself finds only those named by their hash."""
    loaded = 0
    with suppress(OSError, ValueError):
        for file in filter(Path.is_file, islice(folder.rglob("*"), MAX_CA_FILES)):
            with suppress(OSError):  # a key or a README may lie beside the certificates
                context.load_verify_locations(file)
                loaded += 1
    return loaded


def _fault(error: Exception) -> str:
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError):
        return f"cannot be read: {(error.strerror or '').lower()}"
    return "is not a usable PEM file"


def _normalized(address: str) -> str:
    """The address as people paste it, without any page of Nomad's UI or route of its API."""
    if address.strip().startswith(f"{_UNIX}/") and address.strip().isprintable():
        return address.strip()
    if "@" in address:
        raise NomadError(
            "The address may not hold a user or a password. Give them as NOMAD_HTTP_AUTH does."
        )
    try:
        url = httpx.URL(address.strip())
        url.raw_host.decode().encode("idna")
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 2**16:
        shown = quote(address.partition("?")[0])
        raise NomadError(f"{shown} is not an address like {DEFAULT_ADDRESS}.")
    with suppress(ValueError):  # a name is checked when it is looked up
        refuse_link_local(url.host, [url.host])
    path = f"{url.raw_path.decode().partition('?')[0]}/".split("/ui/")[0].split("/v1/")[0]
    return f"{url.scheme}://{url.netloc.decode()}{path.rstrip('/')}"


def resolve(host: str) -> list[str]:
    """The host's IP addresses. Raises OSError."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def refuse_link_local(host: str, ips: list[str]) -> None:
    for ip in ips:
        if refusal := link_local_refusal(host, ip):
            raise NomadError(refusal)
