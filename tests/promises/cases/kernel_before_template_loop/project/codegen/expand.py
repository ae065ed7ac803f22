"""Expand the `for` loops of a template, from standard input to standard output."""

import json
import re
import sys

LOOP = re.compile(r"{% for (\w+) in (.*?) %}(.*?){% endfor %}", re.S)


def expand(loop):
    name, values, body = loop.groups()
    return "".join(body.replace("{{ " + name + " }}", value) for value in json.loads(values))


sys.stdout.write(LOOP.sub(expand, sys.stdin.read()))
