"""A simulated company: Jira, Salesforce, Sheets, Slack, Drive and a SQL warehouse.

Every run starts from world.json and warehouse.sql, with its variant's `state` laid over the former.
"""

import json
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache, wraps
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PAGE_SIZE = 5
READS = ("get", "search", "query", "list", "lookup")


class Jira:
    def __init__(self, issues: dict[str, Any]) -> None:
        self._issues = issues

    def get_issue(self, key: str) -> Any:
        """Return {key, project, summary, status, priority, assignee, account, updated, comments}.

        status is Open, In Progress or Done; priority is P1 to P4; assignee and account (a
        Salesforce id) may be null. Errors: 404.
        """
        return _find(self._issues, key, "issue")

    def search(
        self, project: str | None = None, assignee: str | None = None, cursor: str | None = None
    ) -> Any:
        """Return {issues, next_cursor}: the matching issues of any status, in order of key."""
        where = {k: v for k, v in {"project": project, "assignee": assignee}.items() if v}
        return _page("issues", self._issues, where, cursor)

    def create_issue(self, project: str, summary: str, assignee: str | None = None) -> Any:
        """Open an issue. Return {key}."""
        key = f"{project}-{101 + sum(i['project'] == project for i in self._issues.values())}"
        given = {"key": key, "project": project, "summary": summary, "assignee": assignee}
        usual = {"status": "Open", "priority": "P3", "account": None, "updated": "2026-03-02"}
        self._issues[key] = given | usual | {"comments": []}
        return {"key": key}

    def update_issue(self, key: str, fields: dict[str, Any]) -> None:
        """Set some of an issue's fields. Errors: 400, 404."""
        _update(self.get_issue(key), fields)

    def add_comment(self, key: str, text: str) -> None:
        """Comment on an issue. Errors: 404."""
        self.get_issue(key)["comments"].append(text)


class Salesforce:
    def __init__(self, objects: dict[str, Any]) -> None:
        self._objects = objects

    def get(self, object: str, id: str) -> Any:
        """Return one record. Errors: 404.

        Account: {id, name, tier, owner, drive_folder}; tier is Starter, Business or Enterprise.
        Opportunity: {id, name, account, owner, type, stage, amount, close_date, discount,
        discount_status}; type is New or Renewal; stage is Proposal, Negotiation, Closed Won or
        Closed Lost.
        """
        return _find(_find(self._objects, object, "object"), id, object)

    def query(self, object: str, where: dict[str, Any], cursor: str | None = None) -> Any:
        """Return {records, next_cursor}: those whose fields equal `where`, in order of id."""
        return _page("records", _find(self._objects, object, "object"), where, cursor)

    def update(self, object: str, id: str, fields: dict[str, Any]) -> None:
        """Set some of a record's fields. Errors: 400, 404."""
        _update(self.get(object, id), fields)


class Sheets:
    def __init__(self, sheets: dict[str, Any]) -> None:
        self._sheets = sheets

    def get_rows(self, sheet: str) -> Any:
        """Return {rows}: every row, as a dict by column name. Errors: 404."""
        return {"rows": _find(self._sheets, sheet, "sheet")}

    def append_row(self, sheet: str, row: dict[str, Any]) -> None:
        """Add a row, given as a dict by column name. Errors: 404."""
        _find(self._sheets, sheet, "sheet").append(row)


class Slack:
    def __init__(self, workspace: dict[str, Any]) -> None:
        self._users, self._messages = workspace["users"], workspace["messages"]

    def lookup_user(self, user: str) -> Any:
        """Return {user, active}. Errors: 404."""
        return _find(self._users, user, "user")

    def post_message(self, channel: str, text: str) -> None:
        """Post to "#channel" or "@user". Errors: 429 (the call may be repeated at once)."""
        self._messages.setdefault(channel, []).append(text)

    def deactivate_user(self, user: str) -> None:
        """Close a user's Slack account. Errors: 404."""
        self.lookup_user(user)["active"] = False


class Drive:
    def __init__(self, files: dict[str, Any]) -> None:
        self._files = files

    def list_files(self, owner: str, cursor: str | None = None) -> Any:
        """Return {files, next_cursor}, in order of id. A file is {id, name, owner, locked}."""
        return _page("files", self._files, {"owner": owner}, cursor)

    def create_folder(self, name: str) -> Any:
        """Make a folder. Return {id, web_url}."""
        return self._create({"name": name})

    def create_file(self, name: str, content: str) -> Any:
        """Make a text file. Return {id, web_url}."""
        return self._create({"name": name, "content": content})

    def transfer(self, id: str, owner: str) -> None:
        """Give a file a new owner. Errors: 403 (the file is locked), 404."""
        file = _find(self._files, id, "file")
        if file["locked"]:
            raise RuntimeError(f"403 file {id} is locked")
        file["owner"] = owner

    def _create(self, file: dict[str, str]) -> dict[str, str]:
        id = f"F{len(self._files) + 1:03}"
        self._files[id] = {"id": id, **file, "owner": "automation", "locked": False}
        return {"id": id, "web_url": f"https://drive.example/{id}"}


class Warehouse:
    """A world is just the rows that it added; each call sees them in a transaction of its own."""

    def __init__(self, added: list[dict[str, Any]]) -> None:
        self._added = added

    def query(self, sql: str, params: list[Any] | None = None) -> Any:
        """Run one SELECT in DuckDB's dialect, with `?` for each of `params`. Errors: 400.

        Return {rows}, each a dict by column name. Tables: orders(id, account, amount, placed),
        refunds(order_id, amount, issued), usage(account, day, feature, events).
        """
        return {"rows": self._select(self._added, sql, params or [])}

    def insert(self, table: str, row: dict[str, Any]) -> None:
        """Add a row to a table, given as a dict by column name. Errors: 400."""
        new = {"table": table, "row": row}
        self._select([*self._added, new], "SELECT 1", [])  # DuckDB vets the row
        self._added.append(new)

    def _select(self, added: list[dict[str, Any]], sql: str, params: list[Any]) -> Any:
        import duckdb

        con = _database()
        con.begin()
        try:
            if [s.type for s in con.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise RuntimeError("400 give exactly one SELECT statement")
            for new in added:
                values = ", ".join(f"? AS {_quoted(column)}" for column in new["row"])
                insert = f"INSERT INTO {_quoted(new['table'])} BY NAME SELECT {values}"
                con.execute(insert, list(new["row"].values()))
            rows = con.execute(sql, params).fetchall()
            names = [column[0] for column in con.description]
        except duckdb.Error as error:
            raise RuntimeError(f"400 {error}") from None
        finally:
            con.rollback()
        plain = json.dumps(rows, default=lambda v: str(v) if isinstance(v, date) else float(v))
        return [dict(zip(names, row, strict=True)) for row in json.loads(plain)]


class Company:
    """`state` may also hold `throttle`: by tool, which of its calls (1, 2, ...) get a 429."""

    def __init__(self, state: dict[str, Any] | None) -> None:
        self._world = _merge(json.loads((HERE / "world.json").read_bytes()), state or {})
        self._throttle = self._world.pop("throttle", {})
        self._calls: list[str] = []
        services = (Jira, Salesforce, Sheets, Slack, Drive, Warehouse)
        made = {s.__name__.lower(): s(self._world[s.__name__.lower()]) for s in services}
        self.tools = {
            f"{name}.{action}": self._throttled(f"{name}.{action}", getattr(service, action))
            for name, service in made.items()
            for action in vars(type(service))
            if not action.startswith("_")
        }

    def snapshot(self) -> Any:
        return self._world

    def _throttled(self, name: str, tool: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(tool)
        def call(*args: Any, **kwargs: Any) -> Any:
            self._calls.append(name)
            # Expected effects are replayed as bare writes, which must not fail. So only a caller
            # that has read something, as every plan has, is throttled.
            if self._calls.count(name) in self._throttle.get(name, ()) and _any_read(self._calls):
                raise RuntimeError("429 rate limit exceeded")
            return tool(*args, **kwargs)

        return call


@cache
def _database() -> Any:
    """One for the process, and only when needed: opening it costs more than a whole run."""
    import duckdb

    off = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    con = duckdb.connect(config={"threads": 1, **dict.fromkeys(off, False)})
    con.execute((HERE / "warehouse.sql").read_text(encoding="utf-8"))
    con.execute("SET lock_configuration = true")
    return con


def _any_read(tools: Iterable[str]) -> bool:
    return any(tool.partition(".")[2].startswith(READS) for tool in tools)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _find(records: dict[str, Any], key: str, kind: str) -> Any:
    if key not in records:
        raise RuntimeError(f"404 no {kind} {key}")
    return records[key]


def _update(record: dict[str, Any], fields: dict[str, Any]) -> None:
    if unknown := sorted(fields.keys() - record.keys()):
        raise RuntimeError(f"400 no field {unknown[0]}")
    record.update(fields)


def _page(name: str, records: dict[str, Any], where: dict[str, Any], cursor: str | None) -> Any:
    """The cursor is the last key given out, so writing between pages skips nothing."""
    later = sorted(key for key in records if key > (cursor or ""))
    keys = [key for key in later if where.items() <= records[key].items()]
    following = keys[PAGE_SIZE - 1] if len(keys) > PAGE_SIZE else None
    return {name: [records[key] for key in keys[:PAGE_SIZE]], "next_cursor": following}


def _merge(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return over
