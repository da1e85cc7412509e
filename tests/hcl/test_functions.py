"""Functions whose results cannot be listed in nomad_answers.jsonl."""

import base64
import subprocess
import sys

import bcrypt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from schedweb import hcl
from schedweb.hcl.functions import find_function
from tests.hcl.helpers import expression, refusal, value_of


def test_every_listed_function_exists():
    names = set(hcl.Scope.function_names) - {"try", "can", "convert"}
    assert len(names) == 80
    assert all(find_function(name) for name in names)


def test_bcrypt_makes_a_hash_of_the_password():
    assert bcrypt.checkpw(b"secret", value_of('bcrypt("secret", 4)').encode())


def test_rsadecrypt_undoes_encryption():
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    secret = base64.b64encode(key.public_key().encrypt(b"hello", padding.PKCS1v15()))
    scope = hcl.Scope().bind({"secret": secret.decode(), "key": pem.decode()})
    assert scope.evaluate(expression("rsadecrypt(secret, key)")) == "hello"
    assert "PEM" in refusal(scope.evaluate, expression('rsadecrypt(secret, "x")')).message


def test_a_terraform_function_is_answered_with_nomads_way():
    assert "convert(value, set(string))" in refusal(value_of, "toset([])").message


@pytest.mark.process
def test_slow_libraries_wait_for_their_first_call():
    script = (
        "import sys; from schedweb import hcl;"
        "hcl.load(hcl.parse('locals { a = upper(jsonencode(range(2))) }'));"
        "print(*{'yaml', 'bcrypt', 'cryptography', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
