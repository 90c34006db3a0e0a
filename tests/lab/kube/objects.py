"""What the kubelets and controllers have read of the API, kept until etcd tells of a change to that kind."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable

from ..common import Json

# As etcd's keys name them.
STORED_AS = {"nodes": "minions"}


class ApiError(Exception):
    pass


def _kind_at(path: str) -> str:
    found = re.match(r"/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/?]+(?=/))?/([^/?]+)", path)
    assert found, path
    return found[2] if found[1] else STORED_AS.get(found[2], found[2])


class Objects:
    def __init__(self, fetch: Callable[[str], Awaitable[Json]]) -> None:
        self.fetch = fetch
        self.changes: Counter[str] = Counter()
        # By path: how many changes its kind had had, and the answer or that there is no such object.
        self.answers: dict[str, tuple[int, Json | ApiError]] = {}

    def note_key(self, key: str) -> None:
        """It is /registry/KIND/..., or /registry/GROUP/KIND/... for a custom resource."""
        _, _, first, second, *_ = key.split("/")
        self.changes[second if "." in first else first] += 1

    def note_write(self, path: str) -> None:
        """The lab reads its own writes at once, before etcd has told of them."""
        self.changes[_kind_at(path)] += 1

    async def read(self, path: str) -> Json:
        """The answer is shared, and not to be changed."""
        changes = self.changes[_kind_at(path)]
        if path not in self.answers or self.answers[path][0] != changes:
            try:
                self.answers[path] = changes, await self.fetch(path)
            except ApiError as error:
                # A kind that is not served yet will be, with no change to its objects.
                if '"details":{"name":' not in str(error):
                    raise
                self.answers[path] = changes, error
        if isinstance(answer := self.answers[path][1], ApiError):
            raise ApiError(str(answer))
        return answer
