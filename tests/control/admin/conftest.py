import pytest

from schedweb.control.admin.columns import list_url, row_url
from tests.world import build_world


class Desk:
    """An admin at the admin, whose browser sends back whatever a form started with."""

    def __init__(self, client):
        self.client = client

    def add(self, model, status=302, **typed):
        return self._send(f"{list_url(model)}add/", status, typed)

    def edit(self, row, status=302, **typed):
        return self._send(row_url(row), status, typed)

    def act(self, name, /, *rows, **typed):
        """Return the messages that follow."""
        chosen = {"action": name, "_selected_action": [row.pk for row in rows], "post": "yes"}
        response = self.client.post(list_url(type(rows[0])), chosen | typed, follow=True)
        return [str(message) for message in response.context["messages"]]

    def _send(self, url, status, typed):
        shown = {field.name: field.value() for field in self.client.get(url).context["form"]}
        sent = {k: v for k, v in (shown | typed).items() if v is not None and v is not False}
        response = self.client.post(url, sent)
        assert response.status_code == status, response.context["form"].errors
        return response


@pytest.fixture
def desk(client_of, admin):
    return Desk(client_of(admin))


@pytest.fixture
def world(db):
    return build_world()
