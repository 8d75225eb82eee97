"""The errors that hybrid raises on purpose. Each message names the cause and the fix."""


class HybridError(Exception):
    """Something stopped the job. The command exits with status 1."""


class InputError(HybridError, ValueError):
    """The input or the call is wrong. The command exits with status 2."""


class SettingsError(InputError):
    """A setting is unknown, out of range, or at odds with another."""


class DataError(InputError):
    """Prices are missing, unreadable, ambiguous or too few."""


class StorageError(InputError):
    """A model or account file is missing, damaged, foreign or too new."""


class FetchError(HybridError):
    """A download failed. Trying again later may work."""
