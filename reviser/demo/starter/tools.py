"""The tools that plans may call. A model sees their signatures and docstrings."""

from typing import Any


class Shop:
    """Made afresh for every run, with the variant's `state`, or None."""

    def __init__(self, state: dict[str, Any] | None) -> None:
        self.days_late = {"A1": 0, "A2": 1, "A3": 3, "A4": 4, "A5": 9, "A6": 2} | (state or {})
        self.sent: list[dict[str, str]] = []
        self.tools = {"orders.get": self.get_order, "mail.send": self.send_mail}

    def get_order(self, id: str) -> dict[str, Any]:
        """Return {id, email, days_late}. Fails if there is no such order."""
        if id not in self.days_late:
            raise RuntimeError(f"no order {id}")
        return {"id": id, "email": f"{id.lower()}@example.com", "days_late": self.days_late[id]}

    def send_mail(self, to: str, subject: str) -> None:
        """Send an email."""
        self.sent.append({"to": to, "subject": subject})

    def snapshot(self) -> dict[str, Any]:
        """The world as JSON, by which a variant's `effects` are judged."""
        return {"sent": self.sent}
