"""Bearer tokens. Only their hashes are kept, in the store, so that every server on it knows them."""

import secrets
import time
from typing import NamedTuple

from ctxmode.base.errors import BadInput
from ctxmode.base.project import fingerprint
from ctxmode.memory.sqlite import HAS_TOKENS
from ctxmode.memory.store import Store

PREFIX = "ctxm_"
ID_CHARS = 8
MAX_USER_CHARS = 256


class Token(NamedTuple):
    id: str
    user: str
    created_at: float
    revoked_at: float | None = None


def is_user(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= MAX_USER_CHARS and name.isprintable() and name == name.strip()


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, user: str) -> tuple[Token, str]:
        """With the secret, which cannot be had again. It has 256 random bits, so a plain hash protects it."""
        if not is_user(user):
            raise BadInput("That is no user's name. Give a UPN, such as ann@example.com.")
        secret = PREFIX + secrets.token_hex(32)
        digest = fingerprint(secret.encode())
        token = Token(digest[:ID_CHARS], user, time.time())
        with self._store.write() as writer:
            writer.set_mark(f"token:{digest}", token)
            writer.set_mark(HAS_TOKENS, True)  # For good: revoking the last one must not open the server.
        return token, secret

    def listed(self) -> list[Token]:
        return sorted((Token(*row) for row in self._store.marks("token:").values()), key=lambda token: token.created_at)

    def revoke(self, name: str) -> list[Token]:
        """One token by its id, or all of a user's."""
        known = {digest: Token(*row) for digest, row in self._store.marks("token:").items()}
        chosen = {digest: token for digest, token in known.items() if name.lower() in (token.id, token.user.lower())}
        if not chosen:
            raise BadInput("No token has that id or user. `ctx token list` shows them.")
        with self._store.write() as writer:
            for digest, token in chosen.items():
                writer.set_mark(f"token:{digest}", token._replace(revoked_at=token.revoked_at or time.time()))
        return list(chosen.values())

    def were_ever_made(self) -> bool:
        return bool(self._store.mark(HAS_TOKENS))

    def user_of(self, secret: str) -> str | None:
        row = self._store.mark(f"token:{fingerprint(secret.encode())}")
        return Token(*row).user if row and not Token(*row).revoked_at else None
