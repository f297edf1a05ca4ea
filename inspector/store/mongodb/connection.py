"""Reads of one database, each of which is short and fails with a message."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from bson.errors import BSONError
from pymongo import MongoClient, errors

from inspector.store.mongodb.address import Address
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, did_you_mean, listing

Document: TypeAlias = Mapping[str, Any]
PASSWORD_VARIABLE = "LGI_MONGODB_PASSWORD"
_DEFAULT_DATABASE = "checkpointing_db"
_DEFAULTS = {"serverSelectionTimeoutMS": 5000, "connectTimeoutMS": 5000, "socketTimeoutMS": 60_000, "appname": "lgi"}
_UNAUTHORIZED, _LOGIN_FAILED = 13, 18
_SYSTEM_DATABASES = ("admin", "config", "local")


class Connection:
    def __init__(self, address: Address) -> None:
        self._address = address
        self.database = address.database or _DEFAULT_DATABASE
        self.name = address.name + self.database
        with self._reading():
            try:
                self._connect()
            except errors.OperationFailure as error:
                if not (error.code == _LOGIN_FAILED and address.may_try_admin):
                    raise
                # An application names its database apart from its URL, and so logs in to `admin`.
                self._connect(authSource="admin")

    def find(self, collection: str, query: Document, **options: Any) -> Iterator[Document]:
        with self._reading(), self._client[self.database][collection].find(query, **options) as cursor:
            for document in cursor:
                stop_if_cancelled()
                yield document

    def aggregate(self, collection: str, stages: Sequence[Document]) -> list[Document]:
        with self._reading():
            return list(self._client[self.database][collection].aggregate(stages))

    def indexes(self, collection: str) -> list[Document]:
        with self._reading():
            return list(self._client[self.database][collection].list_indexes())

    def not_found(self, wanted: Sequence[str]) -> InspectorError:
        """With what the server has instead."""
        if self.collections:
            advice = (
                f"It has {listing(sorted(self.collections), 8)}. To read other names, add "
                "?checkpoint_collection_name=NAME&writes_collection_name=NAME to the URL."
            )
        else:
            with self._reading():
                known = [name for name in self._client.list_database_names() if name not in _SYSTEM_DATABASES]
            others = did_you_mean(self.database, known) or (f" The server has {listing(known, 8)}." if known else "")
            advice = f"Check the database's name, which ends the URL.{others}"
        return InspectorError(f"{self.name} has no collection {listing(wanted)}. {advice}")

    def close(self) -> None:
        self._client.close()

    def _connect(self, **options: Any) -> None:
        url, password = self._address.url, os.environ.get(PASSWORD_VARIABLE)
        options |= {name: value for name, value in _DEFAULTS.items() if f"{name.lower()}=" not in url.lower()}
        options |= {"password": password} if password and not self._address.password else {}
        with warnings.catch_warnings(action="error", category=UserWarning):  # for an option that it does not know
            warnings.filterwarnings("ignore", "You appear to be connected")
            self._client: MongoClient[Document] = MongoClient(url, unicode_decode_error_handler="replace", **options)
        try:
            # Collections only: reading a view would run what the database defines.
            listed = self._client[self.database].list_collections(
                filter={"type": "collection"}, nameOnly=True, authorizedCollections=True
            )
            self.collections = {each["name"] for each in listed}
        except BaseException:
            self._client.close()
            raise

    @contextmanager
    def _reading(self) -> Iterator[None]:
        stop_if_cancelled()
        try:
            yield
        except (errors.PyMongoError, BSONError, UserWarning, ValueError) as error:
            raise InspectorError(self._explained(error)) from None

    def _explained(self, error: Exception) -> str:
        said = str(error).partition(", full error")[0].partition(" (configured timeouts")[0].strip(" .")[:300]
        said = said.replace(self._address.password, "***") if self._address.password else said
        code = getattr(error, "code", None)
        if code == _LOGIN_FAILED:
            return f"{self.name} refused the login. Check the user, the password and ?authSource=."
        if code == _UNAUTHORIZED:
            return f"{self.name} may not be read with this login. Name a user that has the role `read` on it."
        if "requires a password" in said or "password is required" in said:
            return f"{self.name} needs a password. Put it in the URL, or in {PASSWORD_VARIABLE}."
        if isinstance(error, errors.NetworkTimeout):
            return f"{self.name} did not answer in time. To wait longer, add ?socketTimeoutMS=600000 to the URL."
        if isinstance(error, errors.ConnectionFailure):
            return f"Cannot reach {self.name}: {said}. Check the host and the port, and that the server is running."
        if isinstance(error, errors.ConfigurationError | errors.InvalidName | UserWarning | ValueError):
            return f"Cannot open {self.name}: {said}. Check the URL."
        return f"MongoDB cannot read {self.name}: {said}. Try again, or ask its administrator."
