# SPDX-License-Identifier: MIT
"""A certificate and tokens for an agent that listens with TLS, and a client for it."""

import contextlib
import hashlib
import http.client
import secrets
import ssl
import subprocess
from pathlib import Path

from .programs import PATIENCE_S


class Credentials:
    """The certificate is its own authority, and is good for the given IP addresses."""

    def __init__(self, folder, addresses=("127.0.0.1",)):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.addresses = addresses
        self.certificate, self.key, self.tokens = (
            self.folder / name for name in ("certificate.pem", "key.pem", "tokens.conf"))
        self.tokens.touch(0o644)
        self.renew()

    def renew(self):
        names = ",".join(f"IP:{address}" for address in self.addresses)
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", "/CN=asicmond",
                        "-addext", f"subjectAltName={names}", "-keyout", self.key,
                        "-out", self.certificate], check=True, capture_output=True)

    def add_token(self, name, role, user=None):
        """Returns its secret."""
        secret = secrets.token_hex(32)
        with self.tokens.open("a") as file:
            file.write(f"[{name}]\nrole = {role}\n"
                       f"sha256 = {hashlib.sha256(secret.encode()).hexdigest()}\n")
            if user is not None:
                file.write(f"user = {user}\n")
        return secret

    def section(self):
        """For the agent's configuration file."""
        return (f"[http]\ncertificate = {self.certificate}\nkey = {self.key}\n"
                f"tokens = {self.tokens}\n")

    def config(self, more=""):
        """Writes a configuration file, and returns its path."""
        path = self.folder / "asicmond.conf"
        path.write_text(self.section() + more)
        return path

    def request(self, address, path, secret=None, method="GET", body=None):
        """Returns the response and its body."""
        context = ssl.create_default_context(cafile=self.certificate)
        connection = http.client.HTTPSConnection(address, timeout=PATIENCE_S, context=context)
        with contextlib.closing(connection):
            connection.request(method, path, body,
                               {} if secret is None else {"Authorization": f"Bearer {secret}"})
            response = connection.getresponse()
            return response, response.read()
