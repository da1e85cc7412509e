"""Names in URLs. A job's or a node's id can be any text, with slashes too."""

from urllib.parse import quote, unquote

from schedweb.domain.job import JobKey


class NameConverter:
    """Escapes with "~" where URLs use "%", since servers undo "%2F" before Django sees it."""

    regex = "[^/]+"

    def to_python(self, value: str) -> str:
        return unquote(value.replace("%", "%25").replace("~", "%"))

    def to_url(self, value: str) -> str:
        escaped = quote(value, safe="").replace("~", "%7E").replace("%", "~")
        # A browser would read "." and ".." as steps in the path.
        return escaped if escaped.strip(".") else escaped.replace(".", "~2E")


class JobConverter:
    """`namespace/id`."""

    regex = "[^/]+/[^/]+"
    _name = NameConverter()

    def to_python(self, value: str) -> JobKey:
        return JobKey(*map(self._name.to_python, value.split("/")))

    def to_url(self, value: JobKey) -> str:
        return "/".join(map(self._name.to_url, value))
