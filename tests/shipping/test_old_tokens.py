"""Tokens and sessions from before a token had nodes and a session a generation."""

import pytest
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import connection
from django.test import Client

from schedweb.control import models
from tests.shipping import keep, sample


@pytest.mark.parametrize("release", [keep.KEPT / "0.1.0"], indirect=True)
@pytest.mark.slow
def test_an_upgrade_takes_nothing_from_them(release, run, use, tmp_path):
    use(release.unpack(tmp_path / "old.sqlite3"))
    with connection.cursor() as cursor:  # the sample has no machine token, so make it one
        cursor.execute("UPDATE control_token SET role = 'machine' WHERE role = 'admin'")
    run("link", "ada")  # any command that migrates

    machine = Client(headers={"Authorization": f"Bearer {sample.TOKEN}"})
    assert machine.get("/api/v1/me/").json()["role"] == "machine"
    for cluster in ("demo", "metal"):
        node = models.Node.objects.filter(cluster__name=cluster).first()
        url = f"/api/v1/clusters/{cluster}/nodes/{node.node_id}/work/"
        assert machine.get(url).status_code == 200

    ada = models.User.objects.get(username="ada")
    assert ada.get_session_auth_hash() == AbstractBaseUser.get_session_auth_hash(ada)
