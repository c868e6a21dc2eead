"""Reads the metrics of a member's agent."""

import urllib.request

from prometheus_client.parser import text_string_to_metric_families


def agent_metric(sandbox, member, metric, **labels):
    """The sum of the samples with these labels."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{sandbox.agent(member).metrics_address}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    samples = (each for family in families for each in family.samples if each.name == metric)
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


def sent_by_agent(sandbox, member, method):
    """Its requests to its member. The API server's own count would include those of other controllers."""
    host = sandbox.server(member).removeprefix("https://")
    return agent_metric(sandbox, member, "rest_client_requests_total", method=method, host=host)
