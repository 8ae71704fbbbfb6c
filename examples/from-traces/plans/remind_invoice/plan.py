def run(inputs, tools):
    invoice = tools.billing.get_invoice(id=inputs["invoice"])
    if invoice["paid"]:
        return "paid"
    tools.mail.send(to=invoice["contact"]["email"], subject=f"Invoice {invoice['id']} is due")
    return "reminded"
