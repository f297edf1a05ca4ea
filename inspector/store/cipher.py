"""What opens a store's encrypted values, and encrypts them again in a copy."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.codec.blobs import CannotDecrypt, Decrypt, decrypt_with_environment_key, encrypt_with_environment_key
from inspector.support.errors import InspectorError


class Cipher(NamedTuple):
    decrypt: Decrypt
    # Gives the cipher's name and the bytes to store.
    encrypt: Callable[[bytes], tuple[str, bytes]]


ENVIRONMENT_CIPHER = Cipher(decrypt_with_environment_key, lambda data: ("aes", encrypt_with_environment_key(data)))


def cipher_of(saver: object) -> Cipher:
    """That of the saver's `EncryptedSerializer`, if it has one. It is the user's own code, and may raise anything."""
    cipher = getattr(getattr(saver, "serde", None), "cipher", None)
    if cipher is None:
        return ENVIRONMENT_CIPHER

    def decrypt(name: str, data: bytes) -> bytes:
        try:
            return bytes(cipher.decrypt(name, data))
        except Exception as error:
            raise CannotDecrypt(f"the saver's cipher refused it ({error})") from None

    def encrypt(data: bytes) -> tuple[str, bytes]:
        try:
            name, encrypted = cipher.encrypt(data)
        except Exception as error:
            raise InspectorError(
                f"The saver's cipher refused to encrypt the copy ({error}). Export .json or .html instead."
            ) from None
        return name, bytes(encrypted)

    return Cipher(decrypt, encrypt)
