"""What a rule says of nodes, kept in parts so that it can follow a count or be a predicate."""

from typing import NamedTuple


class Verb(NamedTuple):
    """Each form is for one node, then for several."""

    after_count: tuple[str, str]
    predicate: tuple[str, str]


IS = Verb(("", ""), ("is", "are"))
HAS = Verb(("with", "with"), ("has", "have"))
LACKS = Verb(("without", "without"), ("lacks", "lack"))
FAILS = Verb(("fails", "fail"), ("fails", "fail"))
SHORT_OF = Verb(("short of", "short of"), ("is short of", "are short of"))


class Phrase(NamedTuple):
    verb: Verb
    complement: str

    def after_count(self, nodes: int = 1) -> str:
        """Complete "3 ...": `without driver docker`."""
        verb = self.verb.after_count[nodes != 1]
        return f"{verb} {self.complement}" if verb else self.complement

    def predicate(self, nodes: int = 1) -> str:
        """Complete "3 nodes ...": `lack driver docker`."""
        return f"{self.verb.predicate[nodes != 1]} {self.complement}"
