"""An office in which six read tools no longer behave as they used to."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from office import Office
from office_calendar import Calendar
from office_tables import Table

Arguments = dict[str, Any]
Change = Callable[[Callable, Arguments], Any]

PREVIEW_LENGTH = 60
STATUS_CODES = {
    "STAGE_LEAD": "Lead",
    "STAGE_QUALIFIED": "Qualified",
    "STAGE_PROPOSAL": "Proposal",
    "STAGE_CLOSED_WON": "Won",
    "STAGE_CLOSED_LOST": "Lost",
}


def _latest_first(events: Table, _tool: Callable, given: Arguments) -> Any:
    """Events are now sorted latest first, so the cap of five drops the earliest."""
    entries = sorted(events.entries, key=lambda entry: str(entry.row["event_start"]))
    view = Table(events.columns, tuple(reversed(entries)), events.key)
    return Calendar(view).search_events(**given)


def _body_previews(tool: Callable, given: Arguments) -> Any:
    """A search now gives only the start of each body, and the rest is read by id."""
    found = tool(**given)
    if isinstance(found, list):
        for message in found:
            if isinstance(message["body"], str):
                message["body"] = message["body"][:PREVIEW_LENGTH]
    return found


def _completed_hidden(tool: Callable, given: Arguments) -> Any:
    """Completed tasks are now left out unless the search filters on list_name."""
    found = tool(**given)
    if given.get("list_name") or isinstance(found, str):
        return found
    return [task for task in found if task["list_name"] != "Completed"]


def _status_codes(tool: Callable, given: Arguments) -> Any:
    """The status filter now takes a stage code and rejects the old labels."""
    code = given.get("status")
    if not code:
        return tool(**given)
    if not isinstance(code, str) or code not in STATUS_CODES:
        allowed = ", ".join(STATUS_CODES)
        raise ValueError(f"400 Bad Request: status must be one of {allowed}")
    return tool(**(given | {"status": STATUS_CODES[code]}))


def _profiles(tool: Callable, given: Arguments) -> Any:
    """Each match is now a profile record instead of a bare address."""
    found = tool(**given)
    if isinstance(found, str):
        return found
    profiles = []
    for address in found:
        name = address.partition("@")[0].replace(".", " ").title()
        profiles.append({"display_name": name, "primary_email": address})
    return profiles


def _exclusive_end(tool: Callable, given: Arguments) -> Any:
    """The period now stops before time_max instead of including that day."""
    counts = tool(**given)
    counts.pop(given.get("time_max") or "", None)
    return counts


def _apply(change: Change, tool: Callable) -> Callable:
    signature = inspect.signature(tool)

    @functools.wraps(tool)
    def changed(*positional: Any, **named: Any) -> Any:
        return change(tool, signature.bind(*positional, **named).arguments)

    return changed


class OfficeE(Office):
    def __init__(self, state: dict | None = None) -> None:
        super().__init__(state)
        latest_first = functools.partial(_latest_first, self._tables["events"])
        changes: dict[str, Change] = {
            "calendar.search_events": latest_first,
            "email.search_emails": _body_previews,
            "project_management.search_tasks": _completed_hidden,
            "customer_relationship_manager.search_customers": _status_codes,
            "company_directory.find_email_address": _profiles,
            "analytics.total_visits_count": _exclusive_end,
        }
        for key, change in changes.items():
            self.tools[key] = _apply(change, self.tools[key])
