"""Reads a process's metrics."""

import httpx
from prometheus_client.parser import text_string_to_metric_families


def families(process):
    text = httpx.get(f"http://{process.metrics_address}/metrics", trust_env=False, verify=False).text
    return list(text_string_to_metric_families(text))


def sample(process, name, /, **labels):
    """The sum of the matching samples, or None if there is none."""
    samples = [each for family in families(process) for each in family.samples if each.name == name]
    values = [each.value for each in samples if labels.items() <= each.labels.items()]
    return sum(values) if values else None
