"""Keeping requests to this machine away from a proxy, which could not reach it."""

import urllib.request

LOOPBACK = ("127.0.0.1", "localhost")


def direct_to_loopback() -> dict[str, str]:
    """The variables that make a client skip the proxy for 127.0.0.1. By default it does not."""
    proxies = urllib.request.getproxies()
    direct = [host.strip() for host in proxies.pop("no", "").split(",") if host.strip()]
    missing = [host for host in LOOPBACK if host not in direct]
    if not proxies or not missing or direct == ["*"]:
        return {}
    # Once `no_proxy` is set, Python stops reading the system's proxy settings. So copy those into
    # variables too.
    variables = {f"{scheme}_proxy": url for scheme, url in proxies.items()}
    return variables | {"no_proxy": ",".join(direct + missing)}
