"""What the person who is asking may see and do."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import HTTPException, Request

from tracetwin.config.auth import Grant
from tracetwin.store.database import Database
from tracetwin.store.rows import NotStoredError
from tracetwin.store.subjects import TABLES, subject_of
from tracetwin.support.request_fields import LARGEST_ID


@dataclass(frozen=True)
class Person:
    name: str
    grants: Sequence[Grant] = (Grant(role="operator"),)
    can_sign_out: bool = False

    @property
    def sources(self) -> set[str] | None:
        """Those that they may see. None stands for all, former ones included."""
        if any(grant.sources is None for grant in self.grants):
            return None
        return {source for grant in self.grants for source in grant.sources or ()}

    @property
    def is_read_only(self) -> bool:
        return all(grant.role == "read-only" for grant in self.grants)

    def sees(self, source: str | None) -> bool:
        return (sources := self.sources) is None or source in sources

    def operates(self, source: str | None) -> bool:
        """With no source, whether they operate every one."""
        operating = (grant for grant in self.grants if grant.role == "operator")
        return any(grant.sources is None or source in grant.sources for grant in operating)


def authorise(request: Request, person: Person, database: Database) -> bool:
    """Refuses a request about what isn't theirs. Returns whether they may act on its subject.

    It goes by the address and the method, so that a new route is covered without its asking.
    """
    if person.operates(None):
        return True
    source = request.path_params.get("source") or request.query_params.get("source")
    if source and not person.sees(source):
        raise HTTPException(404, f'None of your sources is named "{source}".')
    owner = _owner(request, person, database)
    if request.method != "GET" and not person.operates(owner):
        raise HTTPException(403, f"You may only read {owner or 'this'}; an operator can do that.")
    return person.operates(owner)


def _owner(request: Request, person: Person, database: Database) -> str | None:
    """The source of the thing that the address names by its number, if it names one."""
    if (number := request.path_params.get("id")) is None:
        return None
    kind = request.scope["path"].removeprefix("/api/v1").split("/")[1].removesuffix("s")
    # A route would take "+7" or "7.0" for 7, so nothing but digits may get that far.
    if kind not in TABLES or not (number.isdecimal() and len(number) < len(str(LARGEST_ID))):
        raise HTTPException(404)
    with database.read() as session:
        source = subject_of(session, kind, int(number)).source
    if source is None or not person.sees(source):
        raise NotStoredError(kind, int(number))
    return source
