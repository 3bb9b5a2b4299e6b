"""Sending the dashboard's forms as a browser without scripts does."""

from selectolax.lexbor import LexborHTMLParser


class Visitor:
    def __init__(self, server, scope="admin", token=None):
        self.client, self.token = server.new_client(), token or server.token(scope)
        self.client.follow_redirects = True
        self.open("/sign-in").press("Sign in", token=self.token)

    def open(self, path, **query):
        return Shown(self.client, self.client.get(path, params=query or None))


class Shown:
    def __init__(self, client, reply):
        self.client, self.status, self.address = client, reply.status_code, reply.url.raw_path.decode()
        self.html = LexborHTMLParser(reply.text)

    def text(self, selector="main"):
        return " ".join(" ".join(node.text() for node in self.html.css(selector)).split())

    def value(self, name):
        return _values(self.html.css_first("main"))[name]

    def press(self, label, within="body", files=None, **typed):
        """The first button with this name, in the first element that `within` selects."""
        form, button = next(
            (form, button)
            for form in self.html.css_first(within).css("form[method=post]")
            for button in form.css("button")
            if label in (button.text(), button.attributes.get("aria-label"))
        )
        values = _values(form)
        assert typed.keys() <= values.keys()
        if name := button.attributes.get("name"):
            values[name] = button.attributes["value"]
        headers = {"Sec-Fetch-Site": "same-origin"}
        reply = self.client.post(form.attributes["action"], data=values | typed, files=files, headers=headers)
        return Shown(self.client, reply)


def _values(parent):
    values = {}
    for field in parent.css("input, textarea, select"):
        given = field.attributes
        if field.tag == "select":
            values[given["name"]] = (field.css_first("[selected]") or field.css_first("option")).attributes[
                "value"
            ] or ""
        elif field.tag == "textarea":
            values[given["name"]] = field.text()
        elif given.get("type") not in ("file", "checkbox") or "checked" in given:
            values[given["name"]] = given.get("value") or ""
    return values
