"""The admin and the pages use one declaration of each action."""

from schedweb.control.models import Cluster, Node
from tests.builders import job, node


def test_the_admin_asks_in_the_words_of_the_page(desk, main):
    main.add(node("a"))
    main.run(job("web"))
    asked = {"action": "down", "_selected_action": Node.objects.get(name="a").pk}
    in_admin = desk.client.post("/admin/control/node/", asked)
    for response in (in_admin, desk.client.get("/c/main/nodes/a/down/")):
        assert "a runs 1 allocation, of web." in response.text


def test_the_admin_promises_no_effect_on_a_mirror(desk, main):
    main.add(node("a"))
    Cluster.objects.update(mode="mirror")
    asked = {"action": "down", "_selected_action": Node.objects.get(name="a").pk}
    text = desk.client.post("/admin/control/node/", asked).text
    assert "is read-only" in text
    assert "is lost at once" not in text
