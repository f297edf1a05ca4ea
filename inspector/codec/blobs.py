"""A row's type tag and bytes to a value."""

import os
from collections.abc import Callable
from typing import TypeAlias

from msgspec import Raw

from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickled import Pickled
from inspector.codec.value import ENCRYPTED, UNREADABLE, Built, Opaque, Scalar, Value

KEY_VARIABLE = "LANGGRAPH_AES_KEY"
# Takes the cipher's name and the stored bytes. Raises `CannotDecrypt` with what the user should do.
Decrypt: TypeAlias = Callable[[str, bytes], bytes]


class CannotDecrypt(Exception):
    pass


def decrypt_with_environment_key(cipher: str, data: bytes) -> bytes:
    """Undo LangGraph's `EncryptedSerializer.from_pycryptodome_aes`: AES-EAX, stored as nonce, tag, ciphertext."""
    if cipher != "aes":
        raise CannotDecrypt(f"lgi does not know the cipher '{cipher}'; pass your saver to the Python API")
    key = os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    if not key:
        raise CannotDecrypt(f"set {KEY_VARIABLE} to the key that wrote it")
    if len(key) not in (16, 24, 32):
        raise CannotDecrypt(f"{KEY_VARIABLE} must be 16, 24 or 32 bytes long, and is {len(key)}")
    try:
        from Crypto.Cipher import AES
    except ImportError:
        raise CannotDecrypt("install lgi's extra 'aes', or run: pip install pycryptodome") from None
    try:
        return AES.new(key, AES.MODE_EAX, nonce=data[:16]).decrypt_and_verify(memoryview(data)[32:], data[16:32])
    except ValueError:
        raise CannotDecrypt(
            f"{KEY_VARIABLE} is not the key that wrote it, the row is damaged, or the cipher is not LangGraph's "
            "default AES-EAX; for another, such as GCM, pass your saver to the Python API"
        ) from None


def encrypt_with_environment_key(data: bytes) -> bytes:
    from Crypto.Cipher import AES

    cipher = AES.new(os.fsencode(os.environ[KEY_VARIABLE]), AES.MODE_EAX)
    ciphertext, tag = cipher.encrypt_and_digest(data)
    return bytes(cipher.nonce) + tag + ciphertext


def read_blob(tag: str | None, data: bytes | None, decrypt: Decrypt = decrypt_with_environment_key) -> Value:
    """`tag` is the row's `type`, which the oldest schema lacks."""
    if tag == "msgpack" and data:
        return MsgpackValue(Raw(data))
    if tag == "null":
        return Built(Scalar(None))
    if data is None:
        return unreadable("the row holds no value")
    if tag and "+" in tag:
        inner_tag, _, cipher = tag.partition("+")
        try:
            return read_blob(inner_tag, decrypt(cipher, data))
        except CannotDecrypt as error:
            return Built(Opaque(ENCRYPTED, Raw(data), str(error)))
    if tag in ("bytes", "bytearray"):
        return Built(Opaque("bytes", Raw(data)))
    if not data:
        return unreadable("the row is empty")
    if tag == "pickle" or (not tag and data[0] == 0x80 and data.endswith(b".")):
        return Pickled(data)
    if tag == "json" or not tag:
        return JsonValue(Raw(data.strip() or data))
    return Built(Opaque(tag, Raw(data), "an encoding that lgi does not know"))


def unreadable(reason: str) -> Value:
    return Built(Opaque(UNREADABLE, Raw(b""), reason))
