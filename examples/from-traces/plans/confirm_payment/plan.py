def run(inputs, tools):
    invoice = tools.billing.get_invoice(id=inputs["invoice"])
    if not invoice["paid"]:
        return "unpaid"
    tools.mail.send(to=invoice["account"]["email"], subject=f"Receipt for {invoice['id']}")
    return "confirmed"
