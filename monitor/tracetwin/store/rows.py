"""Rows by id, and in lists that page by key, so that the last page costs what the first does."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct, convert
from pydantic import Field
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from tracetwin.support.request_fields import Id, RequestFields
from tracetwin_evaluators.errors import InputError

T = TypeVar("T")
Row = TypeVar("Row")


class NotStoredError(InputError):
    def __init__(self, kind: str, id: int) -> None:
        super().__init__(
            f"There is no {kind} {id}. It may have been erased, or have passed its retention."
        )


def fetch(session: Session, table: type[Row], id: int) -> Row:
    if (row := session.get(table, id)) is None:
        raise NotStoredError(table.__name__.removesuffix("Row").lower(), id)
    return row


def as_struct(row: object, kind: type[T]) -> T:
    """The columns of a row that a struct has fields for."""
    return convert(row, kind, from_attributes=True)


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None = None
    """Pass it as `before` to go on. Null at the end."""


class Limit(RequestFields):
    limit: int = Field(default=25, ge=1, le=200)


class Paging(Limit):
    before: Id | None = None
    """The `next` of the previous page."""


def newest_first(
    session: Session, query: SelectOfScalar[Row], id_column: Any, paging: Paging, kind: type[T]
) -> Page[T]:
    if paging.before is not None:
        query = query.where(id_column < paging.before)
    rows = session.exec(query.order_by(id_column.desc()).limit(paging.limit + 1)).all()
    return page_of(rows, paging, lambda row: as_struct(row, kind))


def page_of(rows: Sequence[Any], paging: Paging, view: Callable[[Any], T]) -> Page[T]:
    """From rows that were asked for with one to spare, which shows whether there are more."""
    shown = rows[: paging.limit]
    next = str(shown[-1].id) if len(rows) > len(shown) else None
    return Page([view(row) for row in shown], next)
