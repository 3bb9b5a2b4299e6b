"""Proxy and DNS logs. Only the host that was asked for leaves this package.

Client addresses and user names identify people, and replaying a person's URL can trigger a one-time link.
"""
