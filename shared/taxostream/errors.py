"""The errors that taxostream raises. Each reads as one sentence: place, cause and remedy."""


class TaxostreamError(Exception):
    """Something the user can act on. The command line prints it and exits with 1."""


class InputError(TaxostreamError, ValueError):
    """A file, event, setting or argument is wrong. The command line exits with 2."""


class ModelError(InputError):
    """A model is cut, altered or of a newer format."""


class UnavailableError(TaxostreamError):
    """The bus or the registry did not answer. The same call may succeed later."""
