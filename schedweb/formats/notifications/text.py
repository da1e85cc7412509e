"""A message's body for one service, in which names stay text: no markup, mention or link."""

import re

from schedweb.formats.notifications.values import CHATS, MARKDOWN, Message

_MARKUP = re.compile(r"[\\`*_~\[\]|#&>]|^[-+]")
# Chats act on @name, <!here>, <users/all> and URLs even where Markdown is off or escaped.
_ACTIVE = re.compile(r"@|<|:(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_SHORTEST_LINE = 40


def body(message: Message, scheme: str, longest: int) -> str:
    """As many of the lines as fit in `longest` characters, and always the link."""
    is_markdown = scheme in MARKDOWN
    link = f"[{message.link}]({message.link})" if is_markdown else message.link
    joint = "\n\n" if is_markdown else "\n"
    kept, room = [], longest - len(link)
    for line in message.lines:
        text = "".join(each if each.isprintable() else " " for each in line)
        if is_markdown:
            text = _MARKUP.sub(r"\\\g<0>", text)
        if is_markdown or scheme in CHATS:
            text = _ACTIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
        room -= len(joint)
        if len(text) > room:
            kept.append(f"{text[: room - 1]}…" if room >= _SHORTEST_LINE else "")
            break
        kept.append(text)
        room -= len(text)
    return joint.join(filter(None, [*kept, link]))
