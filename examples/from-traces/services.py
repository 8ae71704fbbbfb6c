"""Stands in for tools that must not be called by accident: every call leaves a line in real.log."""

from pathlib import Path


def _leave_a_mark(text):
    with Path(__file__).with_name("real.log").open("a") as log:
        print(text, file=log)


class Services:
    def __init__(self, state):
        self.tools = {"billing.get_invoice": self.get_invoice, "mail.send": self.send}

    def get_invoice(self, id: int) -> dict:
        """An invoice, with its account."""
        _leave_a_mark(f"read invoice {id}")
        invoice = {
            "id": id,
            "amount": 40 + id * 7 % 300,
            "paid": id % 3 == 0,
            "account": {"name": f"Account {id}", "email": f"accounts@a{id}.example"},
        }
        if id % 4:
            invoice["contact"] = {"email": f"buyer@a{id}.example"}
        return invoice

    def send(self, to: str, subject: str) -> dict:
        """Send an email."""
        _leave_a_mark(f"mailed {to}: {subject}")
        return {"status": "queued"}
