"""The admin and the pages use one declaration of each action."""

from schedweb.control.models import Node
from tests.builders import job, node


def test_the_admin_asks_in_the_words_of_the_page(desk, main):
    main.add(node("a"))
    main.run(job("web"))
    asked = {"action": "down", "_selected_action": Node.objects.get(name="a").pk}
    in_admin = desk.client.post("/admin/control/node/", asked)
    for response in (in_admin, desk.client.get("/c/main/nodes/a/down/")):
        assert "a runs 1 allocation, of web." in response.text
