"""A page that was opened before an upgrade carries no revision token."""

import pytest

from schedweb.control import models
from schedweb.control.admin.columns import row_url
from tests.web.editing import stored, submit
from tests.web.tabs import Tab


@pytest.mark.parametrize("in_admin", [False, True])
def test_its_save_is_asked_about_and_can_be_sent_again(cluster, client_of, admin, in_admin):
    url = row_url(models.Cluster.objects.get()) if in_admin else "/c/main/settings/"
    tab = Tab(client_of(admin), url, "Save")
    refused = tab.send(revision=None)
    assert refused.status_code == 409
    assert "may have changed since you last saw it" in refused.text
    assert tab.send().status_code == 302


def test_it_does_not_purge_unasked(cluster, client):
    submit(cluster)
    tab = Tab(client, "/c/main/jobs/default/web/purge/", "Purge job")
    assert tab.send(revision=None).status_code == 409
    assert stored(cluster)
