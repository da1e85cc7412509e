"""Roles, limits, tokens and sign-in links."""

import pytest
from django.contrib.auth.models import AnonymousUser

from schedweb.control import access, models
from schedweb.control.access import Ability, Forbidden
from schedweb.control.selectors.clusters import cluster_for_region, cluster_get
from schedweb.control.services import clusters, heartbeats, jobs, nodes, users
from schedweb.control.services.tokens import token_authenticate, token_create, token_revoke
from schedweb.domain.errors import Conflict, NotFound, Refused
from tests.builders import job, node


@pytest.mark.parametrize(
    ("service", "arguments", "allowed"),
    [
        (jobs.job_plan, {"job": job()}, {"viewer", "operator", "admin"}),
        (jobs.job_submit, {"job": job()}, {"operator", "admin"}),
        (heartbeats.node_heartbeat, {"node_id": "a"}, {"machine", "operator", "admin"}),
        (nodes.node_drain, {"node_id": "a", "deadline": None}, {"operator", "admin"}),
        (clusters.cluster_update, {"settings": {"strategy": "spread"}}, {"admin"}),
        (clusters.cluster_delete, {}, {"admin"}),
    ],
)
def test_services_check_the_role(
    main, machine, viewer, operator, admin, service, arguments, allowed
):
    main.add(node("a"))
    for user in (machine, viewer, operator, admin):
        if user.role in allowed:
            main.call(service, user=user, **arguments)
        else:
            with pytest.raises(Forbidden):
                main.call(service, user=user, **arguments)


def test_only_those_who_may_change_jobs_see_their_sources(machine, viewer, operator, admin):
    everyone = (AnonymousUser(), machine, viewer, operator, admin)
    assert [user for user in everyone if access.can(user, access.Ability.READ_SOURCES)] == [
        operator,
        admin,
    ]


def test_a_limited_user_learns_nothing_of_other_clusters(main, metal):
    user = users.user_create(user=None, username="guest", role="admin", clusters=[metal.row])
    assert list(access.visible_clusters(user)) == [cluster_get(user, "metal")]
    for attempt in (
        lambda: cluster_get(user, "main"),
        lambda: main.call(jobs.job_submit, user=user, job=job()),
    ):
        with pytest.raises(NotFound, match='There is no cluster named "main"'):
            attempt()
    with pytest.raises(NotFound, match="no default cluster"):
        cluster_for_region(user, "")
    assert not access.can(user, Ability.ADMINISTER)


def test_deleting_a_users_last_cluster_opens_no_other(main, metal):
    user = users.user_create(user=None, username="guest", role="viewer", clusters=[metal.row])
    metal.call(clusters.cluster_delete)
    assert not access.visible_clusters(user).exists()


def test_a_limited_user_sees_their_own_fork(main):
    user = users.user_create(user=None, username="guest", role="operator", clusters=[main.row])
    assert access.can_see(user, main.call(clusters.cluster_fork, user=user, name="copy"))


def test_a_token_is_stored_only_as_a_digest(operator):
    token, secret = token_create(user=operator, account=operator)
    assert secret not in str(models.Token.objects.values().get())
    assert secret not in str(list(models.AuditEntry.objects.values()))
    assert secret.startswith(token.prefix)
    assert token_authenticate(secret) == operator
    assert token_authenticate(secret + "x") is None


def test_a_token_ends_by_expiry_by_revocation_or_with_its_user(clock, operator):
    brief = token_create(user=None, account=operator, expires_at=clock.now + 60)
    revoked, lasting = (token_create(user=None, account=operator) for _ in "12")
    token_revoke(user=operator, token=revoked.token)
    assert token_authenticate(brief.secret)
    clock.advance(60)
    works = [bool(token_authenticate(made.secret)) for made in (brief, revoked, lasting)]
    assert works == [False, False, True]
    users.user_update(user=None, account=operator, is_active=False)
    assert token_authenticate(lasting.secret) is None


def test_a_token_allows_no_more_than_its_role_or_its_users(admin, operator):
    reader = token_authenticate(token_create(user=admin, account=admin, role="viewer").secret)
    assert [access.can(reader, a) for a in (Ability.READ, Ability.OPERATE)] == [True, False]
    assert not reader.is_staff
    with pytest.raises(Refused):
        token_create(user=reader, account=reader, role="admin")

    secret = token_create(user=operator, account=operator).secret
    users.user_update(user=admin, account=operator, role="viewer")
    assert not access.can(token_authenticate(secret), Ability.OPERATE)


def test_only_admins_handle_other_peoples_tokens(operator, viewer):
    token = token_create(user=viewer, account=viewer).token
    with pytest.raises(Forbidden):
        token_create(user=operator, account=viewer)
    with pytest.raises(Forbidden):
        token_revoke(user=operator, token=token)


def test_a_sign_in_link_works_once_and_not_for_long(clock, viewer):
    def secret():
        return users.sign_in_link_create(user=None, account=viewer).split("/")[2]

    replaced, current = secret(), secret()
    assert users.sign_in_link_use(replaced) is None
    assert users.sign_in_link_user(current) == users.sign_in_link_use(current) == viewer
    assert users.sign_in_link_use(current) is None
    late = secret()
    clock.advance(users.LINK_SECONDS)
    assert users.sign_in_link_use(late) is None


def test_the_first_admin_has_no_password_and_is_offered_a_link_until_someone_signs_in(client_of):
    admin = users.first_admin()
    assert (admin.is_staff, admin.has_usable_password()) == (True, False)
    assert users.first_admin() == admin
    client_of(admin)
    assert users.first_admin() is None


def test_the_only_admin_cannot_be_removed(admin):
    with pytest.raises(Refused, match="only admin"):
        users.user_update(user=admin, account=admin, role="viewer")
    with pytest.raises(Refused, match="only admin"):
        users.user_delete(user=admin, account=admin)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"username": "admin"}, Conflict),
        ({"username": "two words"}, Refused),
        ({"role": "king"}, Refused),
        ({"password": "123"}, Refused),
    ],
)
def test_a_bad_user_is_refused(admin, fields, error):
    with pytest.raises(error):
        users.user_create(user=admin, **{"username": "new", "role": "viewer"} | fields)
