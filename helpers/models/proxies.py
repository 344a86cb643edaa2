"""Keeping requests to this machine away from a proxy, which could not reach it."""

import urllib.request

LOOPBACK = ("127.0.0.1", "localhost")


def direct_to_loopback() -> dict[str, str]:
    """The variables to set. A client proxies even 127.0.0.1, unless `no_proxy` names it."""
    proxies = urllib.request.getproxies()
    direct = [host.strip() for host in proxies.pop("no", "").split(",") if host.strip()]
    missing = [host for host in LOOPBACK if host not in direct]
    if not proxies or not missing or direct == ["*"]:
        return {}
    # Once one such variable is set, the system's own settings are no longer read.
    variables = {f"{scheme}_proxy": url for scheme, url in proxies.items()}
    return variables | {"no_proxy": ",".join(direct + missing)}
