"""What a name must be like if it is to stand in the path of a URL."""

from schedweb.domain.errors import Refused


def check_addressable(noun: str, name: str) -> None:
    """Clients resolve `DELETE clusters/prod/jobs/../` to the cluster itself, and so delete that."""
    for step in name.split("/"):
        if step in (".", ".."):
            raise Refused(
                f'{noun} cannot be "{name[:80]}": in a URL, "{step}" is a step in the path.'
            )
