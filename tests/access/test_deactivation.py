"""What a user held before they were deactivated does not come back with them."""

import pytest

from schedweb.control.models import User
from schedweb.control.services import tokens, users


@pytest.mark.parametrize("before_upgrade", [False, True])
def test_tokens_are_not_revived(admin, viewer, before_upgrade):
    own = tokens.token_create(user=None, account=viewer).secret
    other = tokens.token_create(user=None, account=admin).secret
    users.user_update(user=None, account=viewer, is_active=True)
    assert tokens.token_authenticate(own)
    if before_upgrade:
        User.objects.filter(pk=viewer.pk).update(is_active=False)
    else:
        users.user_update(user=None, account=viewer, is_active=False)
    assert users.user_update(user=None, account=viewer, is_active=True).is_active
    assert tokens.token_authenticate(own) is None
    assert tokens.token_authenticate(other)
