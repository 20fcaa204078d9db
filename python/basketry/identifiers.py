"""Normalisation of user ids, shared by the loader and by lookups."""

import re
import unicodedata

EMAIL_PATTERN = r"[^@\s]+@[^@\s]+\.[^@\s]+"


def normalise_user_id(text: str) -> str:
    """Return a user id as the warehouse stores it."""
    user_id = unicodedata.normalize("NFC", text).strip()
    return user_id.lower() if re.fullmatch(EMAIL_PATTERN, user_id) else user_id
