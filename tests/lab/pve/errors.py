class PveError(Exception):
    """Nearly everything is a 500, including "does not exist"."""

    def __init__(self, message: str, status: int = 500, errors: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.errors = errors


def bad_parameter(name: str, complaint: str) -> PveError:
    return PveError("Parameter verification failed.", 400, {name: complaint})
