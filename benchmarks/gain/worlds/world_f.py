"""An office in which six read tools no longer behave as documented."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from office import Office
from office_time import NOW, moment

WINDOW = timedelta(days=7)
GROUPED_COLUMNS = ("assigned_to_email", "list_name", "due_date", "board")
NOTE_BOUNDARY = re.compile(r"(?<=\. )(?=\d{4}-\d{2}-\d{2}: )")


def default_window(search: Callable) -> Callable:
    """An open-ended event search now spans seven days, from today if it has no bounds."""

    @functools.wraps(search)
    def windowed(query: str = "", time_min: str | None = None, time_max: str | None = None) -> Any:
        if not time_min:
            time_min = str(moment(time_max) - WINDOW if time_max else NOW)
        if not time_max:
            time_max = str(moment(time_min) + WINDOW)
        return search(query, time_min, time_max)

    return windowed


def reading_order(search: Callable) -> Callable:
    """The five newest matching emails are now listed oldest first."""

    @functools.wraps(search)
    def reordered(*args: Any, **kwargs: Any) -> Any:
        page = search(*args, **kwargs)
        return page if isinstance(page, str) else page[::-1]

    return reordered


def suppressed_repeats(search: Callable) -> Callable:
    """A task's assignee, list, due date or board is now null if the row above shares it."""

    @functools.wraps(search)
    def compacted(*args: Any, **kwargs: Any) -> Any:
        found = search(*args, **kwargs)
        if isinstance(found, str):
            return found
        report = found[:1]
        for above, task in itertools.pairwise(found):
            repeats = [key for key in GROUPED_COLUMNS if task[key] == above[key]]
            report.append(task | dict.fromkeys(repeats))
        return report

    return compacted


def row_per_note(search: Callable) -> Callable:
    """Each of the up to five customers found now takes one row for each dated note."""

    @functools.wraps(search)
    def joined(*args: Any, **kwargs: Any) -> Any:
        found = search(*args, **kwargs)
        if isinstance(found, str):
            return found
        lines = []
        for customer in found:
            text = customer["notes"]
            notes = NOTE_BOUNDARY.split(text) if isinstance(text, str) else [text]
            lines.extend(customer | {"notes": note} for note in notes)
        return lines

    return joined


def proxy_addresses(find: Callable) -> Callable:
    """Directory addresses now begin with the address type, "SMTP:"."""

    @functools.wraps(find)
    def tagged(*args: Any, **kwargs: Any) -> Any:
        hits = find(*args, **kwargs)
        return hits if isinstance(hits, str) else [f"SMTP:{hit}" for hit in hits]

    return tagged


def month_to_date(count: Callable) -> Callable:
    """Each day's visit count is now a running total since the first of its month."""

    @functools.wraps(count)
    def accumulated(*args: Any, **kwargs: Any) -> Any:
        wanted = count(*args, **kwargs)
        by_month: Counter[str] = Counter()
        running = {}
        for day, visits in count().items():
            by_month[day[:7]] += visits
            running[day] = by_month[day[:7]]
        return {day: running[day] for day in wanted}

    return accumulated


class OfficeF(Office):
    def __init__(self, state: dict | None = None) -> None:
        super().__init__(state)
        for key, wrap in (
            ("calendar.search_events", default_window),
            ("email.search_emails", reading_order),
            ("project_management.search_tasks", suppressed_repeats),
            ("customer_relationship_manager.search_customers", row_per_note),
            ("company_directory.find_email_address", proxy_addresses),
            ("analytics.total_visits_count", month_to_date),
        ):
            self.tools[key] = wrap(self.tools[key])
