"""The machine's proxy settings, in the form that httpx accepts, and never for this machine."""

import re
import urllib.request

LOOPBACK = ["127.0.0.1", "localhost"]
# httpx fails on an IPv6 address in no_proxy that has brackets, a port or a prefix length.
IPV6 = re.compile(r"^\[?([0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*).*", re.I)


def proxy_variables() -> dict[str, str]:
    """The variables to set before an HTTP client is built.

    By default a client asks the proxy even for 127.0.0.1, which a proxy cannot reach.
    """
    proxies = urllib.request.getproxies()
    direct = [IPV6.sub(r"\1", host.strip()) for host in proxies.get("no", "").split(",")]
    if not proxies or direct == ["*"]:
        return {}
    # Once `no_proxy` is set, Python stops reading the system's proxy settings, so copy those into
    # variables too. GNOME and Clash write socks:// for what httpx calls socks5://.
    variables = {
        f"{scheme}_proxy": url.replace("socks://", "socks5://") for scheme, url in proxies.items()
    }
    hosts = dict.fromkeys(filter(None, direct + LOOPBACK))
    return variables | {"no_proxy": ",".join(hosts)}
