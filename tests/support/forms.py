"""Using a lesson's form from a test."""


def reply(form, button, question=None, **fields):
    """Fill in these fields, click the button, and give what the form then shows."""
    for control in form.controls:
        if control.name in fields:
            control.widgets[0].value = fields[control.name]
    form.question.value = question or form.question.value
    next(each for each in form.buttons.values() if each.description == button).click()
    return form.latest.text
