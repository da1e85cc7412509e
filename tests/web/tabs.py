"""A page left open in a browser's tab: it sends what its form held when it was read."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.forms, self._open, self._form = [], None, {}
        self.feed(text)

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self._form = {"action": attributes.get("action"), "values": {}, "buttons": {}}
            self.forms += [self._form] if attributes.get("method") == "post" else []
        elif "disabled" in attributes or not self._form:
            return
        elif tag == "button" or kind == "submit":
            self._button = {name: attributes.get("value", "")} if name else {}
            self._open = ("button", None)
            if tag == "input":
                self.handle_data(attributes["value"])
        elif tag == "input" and name and kind != "file":
            if kind not in ("checkbox", "radio") or "checked" in attributes:
                self._add(name, attributes.get("value", "on" if kind == "checkbox" else ""))
        elif tag in ("textarea", "select"):
            self._open = (tag, name)
        elif tag == "option" and self._open and self._open[0] == "select":
            is_first = self._open[1] not in self._form["values"]
            if is_first or "selected" in attributes:
                self._form["values"][self._open[1]] = [attributes["value"]]

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self._add(self._open[1], text.removeprefix("\n").replace("\n", "\r\n"))
        elif self._open and self._open[0] == "button" and text.strip():
            self._form["buttons"][text.strip()] = self._button
            self._open = None

    def handle_endtag(self, tag):
        if tag in ("textarea", "select", "button"):
            self._open = None
        elif tag == "form":
            self._form = {}

    def _add(self, name, value):
        self._form["values"].setdefault(name, []).append(value)


class Tab:
    """The form that has that button. A form that comes back refused takes the page's place."""

    def __init__(self, client, url, button, response=None):
        self.client, self.url, self.button = client, url, button
        self._read(response or client.get(url))

    def send(self, **typed):
        """`None` unticks a box."""
        sent = self.values | self._form["buttons"][self.button] | typed
        sent = {name: value for name, value in sent.items() if value is not None}
        response = self.client.post(self._form["action"] or self.url, sent)
        if response.status_code in (400, 409):
            self._read(response)
        return response

    def _read(self, response):
        forms = _Forms(response.text).forms
        self._form = next(form for form in forms if self.button in form["buttons"])
        self.values = self._form["values"]
